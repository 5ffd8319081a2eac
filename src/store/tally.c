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
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "store/shared.h"
#include "store/state.h"
#include "store/transaction.h"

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

static void
counts_add(Counts *sum, const Counts *more)
{
	for (int band = 0; band < TALLIED_BANDS; band++)
		sum->stored[band] += more->stored[band];
	sum->enqueued += more->enqueued;
	sum->dequeued += more->dequeued;
	sum->failed += more->failed;
}

/* The counts that stand or fall with the present subtransaction */
Counts *
tally_change(Oid storage)
{
	Touch *touch = transaction_touch(storage);
	SubTransactionId subtransaction = GetCurrentSubTransactionId();

	if (touch->tally == NULL || touch->tally->subtransaction != subtransaction)
	{
		TallyChange *change = MemoryContextAlloc(TopTransactionContext, sizeof(TallyChange));

		*change = (TallyChange){touch->tally, subtransaction};
		touch->tally = change;
	}
	return &touch->tally->counts;
}

void
tally_stored(Oid storage, Band band, int messages)
{
	if (band < TALLIED_BANDS)
		tally_change(storage)->stored[band] += messages;
}

/* Takes the innermost change, and returns the one that is so afterwards. */
TallyChange *
tally_end_subtransaction(TallyChange *change, SubTransactionId id, SubTransactionId parent,
						 bool committed)
{
	if (change == NULL || change->subtransaction != id)
		return change;

	TallyChange *outer = change->outer;

	change->subtransaction = parent;
	if (committed && (outer == NULL || outer->subtransaction != parent))
		return change;
	if (committed)
		counts_add(&outer->counts, &change->counts);
	pfree(change);
	return outer;
}

void
tally_begin_commit(void)
{
	committing[MyProc - ProcGlobal->allProcs] = GetTopTransactionIdIfAny();
}

/* A prepared transaction counts as committed, except in what is stored. */
void
tally_commit(Oid storage, const TallyChange *change, XactEvent event)
{
	if (change == NULL || event == XACT_EVENT_ABORT)
		return;

	Counts counts = change->counts;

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

/* For when rows may have come or gone uncounted.  The caller holds the state's lock. */
void
tally_doubt(Tally *tally)
{
	tally->knows_stored_before = false;
	tally->doubts++;
}
