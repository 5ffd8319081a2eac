/*
 * touch.c
 *	  What this transaction has done to each queue, for when it ends.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "store/touch.h"
#include "values.h"

#define CHAINS 1021

static Touch *touches;
static Touch *chains[CHAINS];

Touch *
transaction_touched(Oid storage)
{
	for (Touch *touch = chains[storage % CHAINS]; touch != NULL; touch = touch->next_in_chain)
		if (touch->storage == storage)
			return touch;
	return NULL;
}

/* Call it before taking any lock or making any change that the queue's readers may wait on. */
Touch *
transaction_touch(Oid storage)
{
	Touch *touch = transaction_touched(storage);

	if (touch == NULL)
	{
		touch = MemoryContextAllocZero(TopTransactionContext, sizeof(Touch));
		touch->storage = storage;
		touch->first_due = NEVER;
		touch->next = touches;
		touch->next_in_chain = chains[storage % CHAINS];
		touches = chains[storage % CHAINS] = touch;
	}
	return touch;
}

bool
transaction_has_sent_to(Oid storage)
{
	const Touch *touch = transaction_touched(storage);

	return touch != NULL && touch->sent_to;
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

/* The head of their list */
Touch *
transaction_touches(void)
{
	return touches;
}

/* Their memory goes with the transaction's. */
void
touches_forget(void)
{
	for (; touches != NULL; touches = touches->next)
		chains[touches->storage % CHAINS] = NULL;
}

/* How many ready messages this transaction has written to a queue so far */
int64
transaction_enqueued(Oid storage)
{
	int64 enqueued = 0;

	for (const TallyChange *change = transaction_touch(storage)->tally; change != NULL;
		 change = change->outer)
		enqueued += change->counts.enqueued;
	return enqueued;
}
