/*
 * window.h
 *	  The ready window: where in a queue's index there may be work.
 *
 * Invariant: every row that is ready, or may become so, lies in some span.
 * Spans only nominate.  The order of a stream always comes from its index.
 */
#ifndef BROKER_SHMEM_WINDOW_H
#define BROKER_SHMEM_WINDOW_H

#include "access/transam.h"

#include "message/lane.h"

#define WINDOW_SPANS 64

/* The rows of one lane, or of one stream in it, that start at positions from..to. */
typedef struct Span
{
	int64 from;
	int64 to;
	uint64 stamp;		   /* changes whenever rows are added */
	FullTransactionId xid; /* not worth a look while this runs */
	TimestampTz until;	   /* nor before this */
	pg_uuid_t stream;
	int32 rows; /* how many were passed, where until is set */
	int16 lane;
	bool of_stream;
	bool only_if_aborted; /* xid has taken all the rows */
} Span;

typedef struct Window
{
	uint64 stamps;
	uint64 released; /* the stamp at which a hold last ended early, or a transaction aborted */
	int count;
	Span tails[LANES]; /* what no reader has reached yet */
	Span spans[WINDOW_SPANS];
} Window;

extern void window_note_release(Window *window);
extern void window_announce(Oid storage, const int64 *first, const int64 *last);
extern uint64 window_stamp(Oid storage);
extern int window_copy(Oid storage, Span *spans);
extern void window_advance(Oid storage, const Span *span, const Span *passed, int passed_count,
						   uint64 began_at);
extern bits32 window_begin_release(Oid storage);
extern void window_renominate(Oid storage, const pg_uuid_t *stream, bits32 lanes, int64 from);
extern void window_release_holds(Oid storage);
extern TimestampTz window_next_work(const Window *window, bool aborted);
extern TimestampTz span_due(const Span *span);
extern bool span_merge(Span *into, const Span *span, bool out_of_room);

#endif
