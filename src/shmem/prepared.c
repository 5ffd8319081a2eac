/*
 * prepared.c
 *	  The receipts of prepared transactions, which another session may roll back.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/twophase.h"
#include "miscadmin.h"
#include "storage/proc.h"
#include "storage/procarray.h"

#include "catalog/queue.h"
#include "shmem/failure.h"
#include "shmem/prepared.h"
#include "shmem/shared.h"

/* On average.  Beyond that, a rollback goes uncounted. */
#define QUEUES_PER_TRANSACTION 4

typedef struct PreparedReceipt
{
	TransactionId xid;
	Oid database;
	Oid storage;
	Receipt receipt;
} PreparedReceipt;

/* Anyone may touch any field, under the lock.  It is taken before PostgreSQL's own. */
typedef struct PreparedReceipts
{
	LWLock lock;
	int count;
	PreparedReceipt entries[FLEXIBLE_ARRAY_MEMBER];
} PreparedReceipts;

static PreparedReceipts *shared;

static int
capacity(void)
{
	return max_prepared_xacts * QUEUES_PER_TRANSACTION;
}

static Size
prepared_size(void)
{
	return add_size(offsetof(PreparedReceipts, entries),
					mul_size(capacity(), sizeof(PreparedReceipt)));
}

static void
prepared_start(void *memory, bool is_new)
{
	shared = memory;
	if (is_new)
		shared_lock_init(&shared->lock);
}

const SharedArea prepared_area = {"broker prepared receipts", prepared_size, prepared_start,
								  "BrokerPrepared"};

void
prepared_leave_receipt(Oid storage, const Receipt *receipt)
{
	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	if (shared->count < capacity())
		shared->entries[shared->count++] =
			(PreparedReceipt){GetTopTransactionIdIfAny(), MyDatabaseId, storage, *receipt};
	LWLockRelease(&shared->lock);
}

/* Whoever removes an entry accounts for it.  False if none of this database's has ended. */
static bool
remove_ended(PreparedReceipt *ended)
{
	bool found = false;

	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	for (int i = 0; i < shared->count && !found; i++)
	{
		*ended = shared->entries[i];
		found = ended->database == MyDatabaseId && !TransactionIdIsInProgress(ended->xid);
		if (found)
			shared->entries[i] = shared->entries[--shared->count];
	}
	LWLockRelease(&shared->lock);
	return found;
}

/* The ids of all that are prepared, as integers.  It may also have some that have ended. */
List *
prepared_xids(void)
{
	List *xids = NIL;

	for (int i = 0; i < max_prepared_xacts; i++)
	{
		TransactionId xid = ((volatile PGPROC *) &PreparedXactProcs[i])->xid;

		if (TransactionIdIsValid(xid))
			xids = lappend_int(xids, (int) xid);
	}
	return xids;
}

/* After COMMIT PREPARED or ROLLBACK PREPARED */
void
prepared_finish_receipts(void)
{
	PreparedReceipt ended;

	while (remove_ended(&ended))
	{
		const Queue *queue = queue_of_storage(ended.storage);

		ended.receipt.times = 1;
		if (TransactionIdDidCommit(ended.xid))
			failures_note_success(ended.storage, &ended.receipt);
		else if (queue != NULL)
			failure_charge(queue, WAY_RECEIVE, &ended.receipt, CAUSE_ROLLBACK);
	}
}
