/*
 * sender.h
 *	  The life of one link, a step at a time: connect, greet, send, back off.
 */
#ifndef BROKER_TRANSPORT_SENDER_H
#define BROKER_TRANSPORT_SENDER_H

#include "transport/connection.h"
#include "transport/wire.h"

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

extern Sender *sender_create(const char *address);
extern void sender_destroy(Sender *sender);
extern void sender_disconnect(Sender *sender);
extern void sender_step(Sender *sender, bool must_probe);

#endif
