/*
 * transport.h
 *	  Links: how messages cross to another database exactly once.
 *
 * A transmitter commits its claim on a batch, durably, before it sends it.  Each
 * batch carries a random token and its predecessor's.  The far side stores the
 * token with the messages.  The same token again is a duplicate, a matching
 * predecessor is the next batch, and anything else means that one side's history
 * has been lost or copied: the link then stops.
 */
#ifndef BROKER_TRANSPORT_H
#define BROKER_TRANSPORT_H

#include "libpq-fe.h"
#include "utils/hsearch.h"

#include "messaging/outbox.h"
#include "transport/wire.h"
#include "wait_events.h"

/* arrival.c */
extern void row_arrives(const Message *messages, int count, int32 place, StringInfo rejections);

/* options.c */
#define PASSWORD_REQUIRED "password_required"

extern bool option_is_among(const char *name, const char *const *names);

/* credentials.c */
typedef struct Credentials
{
	const char **keywords;
	const char **values;
	Oid role; /* whose user mapping it is */
	bool needs_password;
	int hosts;
} Credentials;

extern Oid mapped_role(const char *address);
extern char *credentials_for(const char *address, int attempt, Credentials *credentials);

/* connection.c: a pipeline of requests that never blocks */
#define CONNECT_TIMEOUT (5 * USECS_PER_SEC)
#define NO_ANSWER_REASON "the far server does not answer"

typedef struct Connection
{
	PGconn *pg; /* NULL while it is closed */
	bool is_open;
	bool needs_password;
	PostgresPollingStatusType polling;
	bool has_unsent;
	int awaited;
	TimestampTz gives_up_at;
	PGresult *uncommitted;
	List *replies; /* of PGresult, oldest first */
	char *failure; /* why it closed; both are in TopMemoryContext */
	bool has_diverged;
} Connection;

extern void connection_open(Connection *connection, const Credentials *credentials);
extern void connection_send(Connection *connection, const char *query,
							const StringInfoData *request);
extern bool connection_is_waiting(const Connection *connection);
extern void connections_wait(const List *connections, bool heeds_latch, TimestampTz until,
							 BrokerWait wait);
extern void connection_close(Connection *connection);

/* A question to a container, on behalf of keys that are to move */
typedef struct DrainCheck
{
	int32 placement;
	TimestampTz barrier;
	TimestampTz ask_at; /* NEVER while it is being asked */
	bool is_drained;
} DrainCheck;

typedef struct Request
{
	RequestKind kind;
	Size bytes;
	int32 placement;
} Request;

/* The transmitter's side of one link */
typedef struct Sender
{
	MemoryContext context; /* holds all of this */
	char *address;
	Oid role; /* whose user mapping the connection uses */
	Connection connection;
	bool is_greeted;
	int failures;
	TimestampTz retry_at;

	int32 link; /* 0 until its claims are loaded */
	pg_uuid_t chain;
	List *claims; /* the first is acknowledged */
	int sent;	  /* of the others, on this connection */
	HTAB *claimed_positions;
	TimestampTz last_claim;
	bool was_full;
	bool is_collecting; /* it sends nothing new before wake_at, which is near */
	bool is_trickling;	/* rows arrived while the last batch was out */

	List *requests; /* that await replies, oldest first */
	List *drain_checks;

	/* Of the present step */
	List *unsent;
	bool is_wanted;
	bool needs_durable_commit;
	TimestampTz wake_at;
} Sender;

/* sender.c */
extern Sender *sender_create(const char *address);
extern void sender_destroy(Sender *sender);
extern void sender_step(Sender *sender, bool must_probe);
extern void sender_disconnect(Sender *sender);
extern void sender_begin_request(const Sender *sender, StringInfo message, RequestKind kind);
extern void sender_request(Sender *sender, const StringInfoData *message, Request request);

/* batch.c */
extern void batches_load(Sender *sender, const Link *link);
extern bool batches_pending(Sender *sender);
extern void batches_send(Sender *sender);
extern void batch_acknowledged(Sender *sender, StringInfo reply);

/* rejection.c */
extern void row_settle(Cursor *row, const List *rejections);

/* drain.c */
extern void drain_checks_ask(Sender *sender);
extern void drain_check_answered(Sender *sender, int32 placement, StringInfo reply);
extern bool placement_is_drained(const Placement *placement, const List *senders);

/* drained.c */
extern bool service_is_drained(const text *service, TimestampTz barrier);

#endif
