/*
 * tally.c
 *	  Adding what transactions do to their queues' counts.
 *
 * A commit is visible a moment before it is added.  Each backend shows its
 * transaction id meanwhile, so that a census can tell.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "shmem/queue_state.h"
#include "shmem/state.h"
#include "shmem/tally.h"

static volatile TransactionId *committing;

static Size
tally_size(void)
{
	return mul_size(MaxBackends, sizeof(TransactionId));
}

static void
tally_start(void *memory, bool is_new)
{
	committing = memory;
}

const SharedArea tally_area = {"broker commits", tally_size, tally_start};

void
tally_begin_commit(void)
{
	committing[MyProc - ProcGlobal->allProcs] = GetTopTransactionIdIfAny();
}

/* A prepared transaction counts as committed, except in what is stored. */
void
tally_commit(Oid storage, Counts counts, XactEvent event)
{
	counts.dequeued = counts.enqueued - counts.stored[BAND_READY] - counts.stored[BAND_LEASED];

	/* They have come with a service from another queue. */
	if (counts.dequeued < 0)
	{
		counts.enqueued -= counts.dequeued;
		counts.dequeued = 0;
	}
	if (event == XACT_EVENT_PREPARE)
		memset(counts.stored, 0, sizeof(counts.stored));

	QueueState *state = state_lock(storage);

	counts_add(&state->tally.counts, &counts);
	state->tally.commits++;
	state->tally.awaits_prepared |= event == XACT_EVENT_PREPARE;
	state_unlock(state);
}

void
tally_end_commit(void)
{
	committing[MyProc - ProcGlobal->allProcs] = InvalidTransactionId;
}

/* Whether the snapshot sees a commit that has yet to be added to some queue's counts. */
bool
tally_is_behind(Snapshot snapshot)
{
	for (int i = 0; i < MaxBackends; i++)
	{
		TransactionId xid = committing[i];

		if (TransactionIdIsValid(xid) &&
			(TransactionIdPrecedes(xid, TransactionXmin) || !XidInMVCCSnapshot(xid, snapshot)))
			return true;
	}
	return false;
}

/* For a storage table that this transaction has created. */
void
tally_start_empty(Oid storage)
{
	QueueState *state = state_lock(storage);

	state->tally = (Tally){.knows_stored_before = true};
	state_unlock(state);
}

void
tally_note_full_disk(Oid storage)
{
	TimestampTz now = GetCurrentTimestamp();
	QueueState *state = state_lock(storage);

	state->tally.disk_full_at = now;
	state_unlock(state);
}

/* For a census that has met a prepared transaction's row, of which the tally may not know. */
void
tally_await_prepared(Oid storage)
{
	QueueState *state = state_lock(storage);

	state->tally.awaits_prepared = true;
	state_unlock(state);
}

/*
 * Some prepared transaction has ended, and its rows have come or gone uncounted.  If
 * it was another than the one awaited, the next census meets that one's rows.
 */
void
tally_doubt(QueueState *state)
{
	Assert(LWLockHeldByMe(&state->lock));
	if (!state->tally.awaits_prepared)
		return;
	state->tally.awaits_prepared = state->tally.knows_stored_before = false;
	state->tally.doubts++;
}

Tally
tally_read(Oid storage)
{
	QueueState *state = state_lock(storage);
	Tally tally = state->tally;

	tally.incarnation = state->incarnation;
	state_unlock(state);
	return tally;
}

/* Takes a count of the rows as of a copy of the tally.  It is void if that has been doubted since.
 */
void
tally_learn(Oid storage, const Tally *copy, const int64 *stored)
{
	QueueState *state = state_lock(storage);

	if (state->incarnation == copy->incarnation && state->tally.doubts == copy->doubts)
	{
		for (int band = 0; band < TALLIED_BANDS; band++)
			state->tally.stored_before[band] = stored[band] - copy->counts.stored[band];
		state->tally.knows_stored_before = true;
	}
	state_unlock(state);
}
