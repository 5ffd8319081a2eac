/*
 * listen.c
 *	  The quickest consumer that LISTEN/NOTIFY allows.
 *
 * Usage: listen DATABASE COUNT
 *
 * Prints "ready", then waits for COUNT notifications, each of which starts
 * with the time it was sent.  Prints how late each was, in seconds.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <libpq-fe.h>

#define PATIENCE_MS 60000

static _Noreturn void
fail(const char *reason)
{
	fprintf(stderr, "listen: %s\n", reason);
	exit(EXIT_FAILURE);
}

static double
seconds_since_epoch(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (double) now.tv_sec + (double) now.tv_nsec / 1e9;
}

static PGnotify *
next_notification(PGconn *connection)
{
	struct pollfd input = {.fd = PQsocket(connection), .events = POLLIN};
	PGnotify *notification;

	while ((notification = PQnotifies(connection)) == NULL)
	{
		if (poll(&input, 1, PATIENCE_MS) <= 0)
			fail("no notification came");
		if (!PQconsumeInput(connection))
			fail(PQerrorMessage(connection));
	}
	return notification;
}

int
main(int argc, char **argv)
{
	if (argc != 3)
		fail("expected a database and a count");

	PGconn *connection = PQsetdb(NULL, NULL, NULL, NULL, argv[1]);
	PGresult *result = PQexec(connection, "LISTEN bench");

	if (PQresultStatus(result) != PGRES_COMMAND_OK)
		fail(PQerrorMessage(connection));
	PQclear(result);
	puts("ready");
	fflush(stdout);

	for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
	{
		PGnotify *notification = next_notification(connection);
		double arrival = seconds_since_epoch();

		printf("%.6f\n", arrival - strtod(notification->extra, NULL));
		PQfreemem(notification);
	}
	PQfinish(connection);
	return EXIT_SUCCESS;
}
