/*
 * connection.h
 *	  A libpq pipeline of link requests that never blocks, except to resolve a name.
 */
#ifndef BROKER_TRANSPORT_CONNECTION_H
#define BROKER_TRANSPORT_CONNECTION_H

#include "libpq-fe.h"

#include "datatype/timestamp.h"
#include "lib/stringinfo.h"
#include "nodes/pg_list.h"

#include "transport/credentials.h"
#include "wait_events.h"

#define CONNECT_TIMEOUT_MICROSECONDS (5 * USECS_PER_SEC)
#define NO_ANSWER_REASON "the far server does not answer"

typedef enum ConnectionState
{
	CONNECTION_IS_CLOSED,
	CONNECTION_IS_OPENING,
	CONNECTION_IS_OPEN,
	CONNECTION_HAS_FAILED /* until it is closed, it keeps the replies that came before */
} ConnectionState;

/* In the order of fault_names */
typedef enum Fault
{
	FAULT_UNREACHABLE, /* or anything else */
	FAULT_LOGIN,
	FAULT_VERSION,
	FAULT_DIVERGED
} Fault;

typedef struct Connection
{
	ConnectionState state;
	PGconn *pg; /* while it is opening or open */
	bool needs_password;
	PostgresPollingStatusType polling;
	bool has_unsent;
	int awaited;
	TimestampTz gives_up_at;
	PGresult *uncommitted;
	List *replies; /* of PGresult, oldest first */
	char *failure; /* why it failed; both are in TopMemoryContext */
	Fault fault;
} Connection;

extern void connection_close(Connection *connection);
extern void connection_open(Connection *connection, const Credentials *credentials);
extern void connection_send(Connection *connection, const char *query,
							const StringInfoData *request);
extern bool connection_is_waiting(const Connection *connection);
extern void connections_wait(const List *connections, bool heeds_latch, TimestampTz until,
							 BrokerWait wait);
extern const char *const fault_names[];

#endif
