/*
 * receipt.c
 *	  Remembering what a transaction has received, in case it rolls back.
 *
 * A rollback to a savepoint is charged only when the transaction ends, since it
 * may yet consume the message (PSN-3).
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "store/state.h"
#include "store/transaction.h"

uint64 receives_committed;
uint64 receives_failed;
uint64 receives_empty;

/* Adds a later receipt to an earlier one. */
static void
absorb(Receipt *earlier, const Receipt *later)
{
	earlier->count += later->count;
	earlier->several |=
		later->several || LANE_IS_UNKEYED(later->lane) || !id_equal(&earlier->group, &later->group);
}

void
receipts_add(const Queue *queue, bool by_handler, Receipt receipt)
{
	Receipts *receipts = &transaction_touch(queue->storage)->receipts;

	receipts->queue = *queue;
	receipts->by_handler |= by_handler;
	receipt.subtransaction = GetCurrentSubTransactionId();
	receipt.several = LANE_IS_UNKEYED(receipt.lane) && receipt.count > 1;
	if (receipts->open != NULL && receipts->open->subtransaction == receipt.subtransaction)
	{
		absorb(receipts->open, &receipt);
		return;
	}
	receipt.next = receipts->open;
	receipts->open = MemoryContextAlloc(TopTransactionContext, sizeof(Receipt));
	*receipts->open = receipt;
}

static Receipt *
failed_receipts(Oid storage)
{
	const Touch *touch = transaction_touched(storage);

	return touch ? touch->receipts.failed : NULL;
}

/* The messages at these positions have left the queue, so earlier failures do not count. */
void
receipts_consume(Oid storage, int16 lane, int64 from, int64 to)
{
	for (Receipt *failed = failed_receipts(storage); failed != NULL; failed = failed->next)
		if (failed->lane == lane && failed->position >= from && failed->position <= to &&
			failed->consumed_in == InvalidSubTransactionId)
			failed->consumed_in = GetCurrentSubTransactionId();
}

/* How often this transaction has rolled a message's receive back so far. */
int
receipts_failures(const Message *message)
{
	for (Receipt *failed = failed_receipts(message->envelope->storage); failed != NULL;
		 failed = failed->next)
		if (failed->position == message->position)
			return failed->times;
	return 0;
}

/* Keeps the latest few: shared memory has room for no more. */
static void
add_failed(Receipts *receipts, Receipt *receipt)
{
	int kept = 1;

	receipt->times = 1;
	receipt->next = receipts->failed;
	receipts->failed = receipt;
	for (Receipt **link = &receipt->next; *link != NULL;)
	{
		Receipt *other = *link;

		if (other->position == receipt->position)
			receipt->times += other->times;
		if (other->position != receipt->position && kept++ < MAX_NOTES)
			link = &other->next;
		else
		{
			*link = other->next;
			pfree(other);
		}
	}
}

void
receipts_end_subtransaction(Receipts *receipts, SubTransactionId id, SubTransactionId parent,
							bool committed)
{
	Receipt *receipt = receipts->open;

	for (Receipt *failed = receipts->failed; !committed && failed != NULL; failed = failed->next)
		if (failed->consumed_in >= id)
			failed->consumed_in = InvalidSubTransactionId;
	if (receipt == NULL || receipt->subtransaction != id)
		return;

	receipts->open = receipt->next;
	if (!committed)
		add_failed(receipts, receipt);
	else if (receipts->open != NULL && receipts->open->subtransaction == parent)
	{
		absorb(receipts->open, receipt);
		pfree(receipt);
	}
	else
	{
		receipt->subtransaction = parent;
		receipts->open = receipt;
	}
}

static void
leave_for_prepared(Oid storage, const Receipt *receipt)
{
	QueueState *state = state_lock(storage);

	for (int i = 0; i < MAX_PREPARED_RECEIPTS; i++)
		if (!TransactionIdIsValid(state->failures.prepared[i].xid))
		{
			state->failures.prepared[i] = (PreparedReceipt){GetTopTransactionIdIfAny(), *receipt};
			break;
		}
	state_unlock(state);
}

void
receipts_end_transaction(Receipts *receipts, XactEvent event)
{
	if (receipts->open != NULL)
	{
		if (event == XACT_EVENT_ABORT)
			add_failed(receipts, receipts->open);
		else if (event == XACT_EVENT_PREPARE)
			leave_for_prepared(receipts->queue.storage, receipts->open);
		else
		{
			failures_note_success(receipts->queue.storage, receipts->open->count);
			receives_committed++;
		}
	}
	for (Receipt *failed = receipts->failed; failed != NULL; failed = failed->next)
	{
		if (event != XACT_EVENT_ABORT && failed->consumed_in != InvalidSubTransactionId)
			continue;
		failure_charge(&receipts->queue, receipts->by_handler, failed);
		receives_failed++;
	}
}

static void
finish_if_ended(Oid storage, int slot, PreparedReceipt *prepared)
{
	bool aborted = TransactionIdDidAbort(prepared->xid);

	if (!aborted && !TransactionIdDidCommit(prepared->xid))
		return;

	const Queue *queue = queue_of_storage(storage);
	QueueState *state = state_lock(storage);
	bool is_ours = state->failures.prepared[slot].xid == prepared->xid;

	if (is_ours)
		state->failures.prepared[slot].xid = InvalidTransactionId;
	state_unlock(state);

	prepared->receipt.times = 1;
	if (is_ours && queue != NULL && aborted)
		failure_charge(queue, false, &prepared->receipt);
	else if (is_ours)
		failures_note_success(storage, prepared->receipt.count);
}

/* After COMMIT PREPARED or ROLLBACK PREPARED */
void
receipts_finish_prepared(void)
{
	QueueState *state;
	int index = 0;

	while ((state = state_lock_next(MyDatabaseId, &index)) != NULL)
	{
		PreparedReceipt prepared[MAX_PREPARED_RECEIPTS];
		Oid storage = state->storage;

		memcpy(prepared, state->failures.prepared, sizeof(prepared));
		state_unlock(state);
		for (int i = 0; i < MAX_PREPARED_RECEIPTS; i++)
			if (TransactionIdIsValid(prepared[i].xid))
				finish_if_ended(storage, i, &prepared[i]);
	}
}
