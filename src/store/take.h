/*
 * take.h
 *	  Deleting rows and handing on their messages.
 */
#ifndef BROKER_STORE_TAKE_H
#define BROKER_STORE_TAKE_H

#include "shmem/failure.h"
#include "store/group.h"
#include "table/cursor.h"

typedef struct Take
{
	const Queue *queue;
	int64 top;
	bool by_handler;
	bool mixes_groups; /* it may go on to another group before one is empty */
	bool only_looks;   /* stop at the first message that could be taken, and leave it */
	bool is_named;	   /* it is for one conversation or group */
	bool cuts_first;   /* a row of unkeyed posts is only cut into single ones, and none is taken */
	Size max_bytes;	   /* of bodies, or 0 for no limit; the row that passes it is the last */
	void (*deliver)(struct Take *take, Message *messages, int count);
	MemoryContext row_context; /* for messages that are only passed on; if NULL, they are kept */

	/* The group that the rows at hand belong to, or NULL */
	const pg_uuid_t *group;
	Cursor *head; /* a row of it that is known to be first in its stream, or NULL */

	Caution caution;
	int64 wanted;
	int64 taken;
	Size bytes;
	bool heeds_yielding;
	bool has_met_yielding;
	bool has_had_enough; /* the transaction is to get no more, so that a failure can be blamed */
	bool has_cut;
} Take;

extern void take_begin(Take *take);
extern void take_row(Take *take, Cursor *row, Obstacle *obstacle);
extern bool take_stream(Take *take, const pg_uuid_t *stream, int64 near, Obstacle *obstacle);

extern bool take_may_meet_leases(Take *take);
extern void take_check_lease(const Take *take, const pg_uuid_t *stream, Obstacle *obstacle);

#endif
