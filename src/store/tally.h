/*
 * tally.h
 *	  How many messages a queue holds, and how many have come and gone.
 */
#ifndef BROKER_TALLY_H
#define BROKER_TALLY_H

#include "access/xact.h"

#include "store/row.h"

#define TALLIED_BANDS (BAND_LEASED + 1)

typedef struct Counts
{
	int64 stored[TALLIED_BANDS];
	int64 enqueued; /* that became ready for the first time */
	int64 dequeued; /* that left the ready and leased bands for good */
	int64 failed;
} Counts;

/* What one subtransaction has changed.  Its count of dequeued follows from the others. */
typedef struct TallyChange
{
	struct TallyChange *outer;
	SubTransactionId subtransaction;
	Counts counts;
} TallyChange;

/* In shared memory */
typedef struct Tally
{
	Counts counts; /* since the state was made, so stored is relative to then */
	int64 stored_before[TALLIED_BANDS];
	bool knows_stored_before;
	uint32 doubts; /* how often that knowledge was given up */
	uint64 commits;
} Tally;

extern Counts *tally_change(Oid storage);
extern void tally_stored(Oid storage, Band band, int messages);
extern void tally_begin_commit(void);
extern void tally_commit(Oid storage, const TallyChange *change, XactEvent event);
extern void tally_end_commit(void);
extern TallyChange *tally_end_subtransaction(TallyChange *change, SubTransactionId id,
											 SubTransactionId parent, bool committed);
extern void tally_start_empty(Oid storage);
extern void tally_doubt(Tally *tally);
extern bool tally_is_behind(Snapshot snapshot);

/* census.c */
extern Counts census_counts(Oid storage);
extern TimestampTz census_oldest(Oid storage);
extern int census_failed(const Queue *queue, int *held);

#endif
