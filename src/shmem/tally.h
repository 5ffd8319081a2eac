/*
 * tally.h
 *	  How many messages a queue holds, and how many have come and gone.
 */
#ifndef BROKER_SHMEM_TALLY_H
#define BROKER_SHMEM_TALLY_H

#include "access/xact.h"
#include "utils/snapshot.h"

#include "message/lane.h"
#include "shmem/state.h"

#define TALLIED_BANDS (BAND_LEASED + 1)

typedef struct Counts
{
	int64 stored[TALLIED_BANDS];
	int64 enqueued; /* that became ready for the first time */
	int64 dequeued; /* that left the ready and leased bands for good */
	int64 failed;
} Counts;

/* In shared memory */
typedef struct Tally
{
	Counts counts; /* since the state was made, so stored is relative to then */
	int64 stored_before[TALLIED_BANDS];
	bool knows_stored_before;
	bool awaits_prepared; /* a prepared transaction may have written or deleted rows */
	uint32 doubts;		  /* how often that knowledge was given up */
	uint64 commits;
	TimestampTz disk_full_at; /* when that last failed a transaction on the queue, or 0 */
	uint64 incarnation;		  /* of the state, in a copy */
} Tally;

extern void tally_begin_commit(void);
extern void tally_commit(Oid storage, Counts counts, XactEvent event);
extern void tally_end_commit(void);
extern void tally_start_empty(Oid storage);
extern void tally_note_full_disk(Oid storage);
extern void tally_await_prepared(Oid storage);
extern void tally_doubt(QueueState *state);
extern bool tally_is_behind(Snapshot snapshot);
extern const SharedArea tally_area;
extern Tally tally_read(Oid storage);
extern void tally_learn(Oid storage, const Tally *copy, const int64 *stored);

static inline void
counts_add(Counts *sum, const Counts *more)
{
	for (int band = 0; band < TALLIED_BANDS; band++)
		sum->stored[band] += more->stored[band];
	sum->enqueued += more->enqueued;
	sum->dequeued += more->dequeued;
	sum->failed += more->failed;
}

#endif
