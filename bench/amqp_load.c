/*
 * amqp_load.c
 *	  Load for RabbitMQ, on a durable queue with persistent messages.
 *
 * Usage: amqp_load PORT PUBLISHERS SECONDS BATCH RECONNECT BODY
 *
 * Each publisher sends BATCH messages and waits until they are confirmed,
 * again and again, on a new connection each time if RECONNECT is 1.  One
 * consumer acknowledges them.  Prints how many passed through each second.
 * The password is in AMQP_PASSWORD.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp.h>
#include <amqp_tcp_socket.h>
#endif

#define CHANNEL 1
#define PREFETCH 1000
#define PATIENCE_SECONDS 60
#define QUEUE amqp_cstring_bytes("bench")

static int port;
static double seconds;
static uint16_t batch;
static bool reconnect;
static amqp_bytes_t body;

static pthread_barrier_t starting_line;
static atomic_int publishers_left;
static atomic_long published;

static void
require(bool condition, const char *action)
{
	if (condition)
		return;
	fprintf(stderr, "amqp_load: could not %s\n", action);
	exit(EXIT_FAILURE);
}

static double
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double) time.tv_sec + (double) time.tv_nsec / 1e9;
}

static amqp_connection_state_t
open_channel(void)
{
	amqp_connection_state_t connection = amqp_new_connection();

	require(amqp_socket_open(amqp_tcp_socket_new(connection), "127.0.0.1", port) == 0, "connect");

	amqp_rpc_reply_t reply = amqp_login(connection, "/", 0, AMQP_DEFAULT_FRAME_SIZE, 0,
										AMQP_SASL_METHOD_PLAIN, "bench", getenv("AMQP_PASSWORD"));

	require(reply.reply_type == AMQP_RESPONSE_NORMAL, "log in");
	require(amqp_channel_open(connection, CHANNEL) != NULL, "open a channel");
	require(amqp_confirm_select(connection, CHANNEL) != NULL, "ask for confirms");
	return connection;
}

static void
close_channel(amqp_connection_state_t connection)
{
	amqp_connection_close(connection, AMQP_REPLY_SUCCESS);
	amqp_destroy_connection(connection);
}

/* Confirms may come in any order, and one may stand for all before it. */
static void
await_confirms(amqp_connection_state_t connection, uint64_t first_tag)
{
	bool *is_confirmed = calloc(batch, sizeof(bool));

	for (int left = batch; left > 0;)
	{
		amqp_frame_t frame;

		require(amqp_simple_wait_frame(connection, &frame) == AMQP_STATUS_OK &&
					frame.frame_type == AMQP_FRAME_METHOD &&
					frame.payload.method.id == AMQP_BASIC_ACK_METHOD,
				"get a confirm");

		amqp_basic_ack_t *ack = frame.payload.method.decoded;
		int last = (int) (ack->delivery_tag - first_tag);

		for (int i = ack->multiple ? 0 : last; i <= last; i++)
		{
			left -= !is_confirmed[i];
			is_confirmed[i] = true;
		}
	}
	free(is_confirmed);
	amqp_maybe_release_buffers(connection);
}

static void *
publish(void *unused)
{
	amqp_basic_properties_t persistent = {._flags = AMQP_BASIC_DELIVERY_MODE_FLAG,
										  .delivery_mode = AMQP_DELIVERY_PERSISTENT};
	amqp_connection_state_t connection = open_channel();
	uint64_t next_tag = 1;

	pthread_barrier_wait(&starting_line);
	for (double deadline = now() + seconds; now() < deadline;)
	{
		for (int i = 0; i < batch; i++)
			require(amqp_basic_publish(connection, CHANNEL, amqp_empty_bytes, QUEUE, false, false,
									   &persistent, body) == AMQP_STATUS_OK,
					"publish");
		await_confirms(connection, next_tag);
		next_tag += batch;
		published += batch;
		if (reconnect)
		{
			close_channel(connection);
			connection = open_channel();
			next_tag = 1;
		}
	}
	publishers_left--;
	close_channel(connection);
	return NULL;
}

/* Returns when all that was published has come. */
static void
consume(amqp_connection_state_t connection)
{
	long received = 0;

	for (double deadline = now() + seconds + PATIENCE_SECONDS;
		 publishers_left > 0 || received != published;)
	{
		struct timeval timeout = {.tv_usec = 5000};
		amqp_envelope_t envelope;

		require(now() < deadline, "receive each message once");
		amqp_maybe_release_buffers(connection);
		if (amqp_consume_message(connection, &envelope, &timeout, 0).reply_type !=
			AMQP_RESPONSE_NORMAL)
			continue;
		require(envelope.message.body.len == body.len, "read a body");
		if (++received % batch == 0)
			require(amqp_basic_ack(connection, CHANNEL, envelope.delivery_tag, true) == 0, "ack");
		amqp_destroy_envelope(&envelope);
	}
}

int
main(int argc, char **argv)
{
	require(argc == 7 && getenv("AMQP_PASSWORD") != NULL, "understand the arguments");
	port = (int) strtol(argv[1], NULL, 10);
	publishers_left = (int) strtol(argv[2], NULL, 10);
	seconds = strtod(argv[3], NULL);
	batch = (uint16_t) strtol(argv[4], NULL, 10);
	reconnect = argv[5][0] == '1';
	body = amqp_cstring_bytes(argv[6]);

	amqp_connection_state_t connection = open_channel();

	require(amqp_queue_declare(connection, CHANNEL, QUEUE, false, true, false, false,
							   amqp_empty_table) != NULL &&
				amqp_basic_qos(connection, CHANNEL, 0, PREFETCH, false) != NULL &&
				amqp_basic_consume(connection, CHANNEL, QUEUE, amqp_empty_bytes, false, false,
								   false, amqp_empty_table) != NULL,
			"consume from a queue");

	pthread_barrier_init(&starting_line, NULL, publishers_left + 1);
	for (int i = publishers_left; i > 0; i--)
	{
		pthread_t thread;

		require(pthread_create(&thread, NULL, publish, NULL) == 0, "start a publisher");
	}
	pthread_barrier_wait(&starting_line);

	double start = now();

	consume(connection);
	printf("%f\n", (double) published / (now() - start));
	require(amqp_queue_delete(connection, CHANNEL, QUEUE, false, false) != NULL, "clean up");
	close_channel(connection);
	return EXIT_SUCCESS;
}
