/*
 * lock_table.c
 *	  The slots in shared memory that name the holders of groups.
 *
 * A slot names a subtransaction, and is free once that has ended, so nobody has
 * to release it.  Whether it has ended cannot be asked under a spinlock.  So a
 * locker looks first, and its attempt fails if the bucket has changed since.
 *
 * A full bucket remembers the newest transaction that found it so.  While any
 * as old as that still runs, some of its groups may be locked by rows instead.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/procarray.h"
#include "storage/spin.h"
#include "utils/snapmgr.h"

#include "message/ids.h"
#include "settings.h"
#include "shmem/fate.h"
#include "shmem/lock_table.h"

typedef struct LockBucket
{
	slock_t mutex;
	uint32 version;
	FullTransactionId overflowed_by;
	LockSlot slots[SLOTS_PER_BUCKET];
} LockBucket;

typedef struct LockTable
{
	/* A transaction before this may have been prepared before the server started. */
	pg_atomic_uint64 first_xid;
	LockBucket buckets[FLEXIBLE_ARRAY_MEMBER];
} LockTable;

static LockTable *table;

static uint32
bucket_count(void)
{
	return (broker_group_lock_slots - 1) / SLOTS_PER_BUCKET + 1;
}

static Size
lock_table_size(void)
{
	return add_size(offsetof(LockTable, buckets), mul_size(bucket_count(), sizeof(LockBucket)));
}

static void
lock_table_start(void *memory, bool is_new)
{
	table = memory;
	if (!is_new)
		return;
	pg_atomic_init_u64(&table->first_xid, 0);
	for (uint32 i = 0; i < bucket_count(); i++)
		SpinLockInit(&table->buckets[i].mutex);
}

const SharedArea lock_table_area = {"broker group locks", lock_table_size, lock_table_start};

static LockBucket *
bucket_of(const GroupLock *group)
{
	return &table->buckets[hash_bytes(group->id.data, UUID_LEN) % bucket_count()];
}

static bool
is_for(const LockSlot *slot, const GroupLock *group)
{
	return id_equal(&slot->id, &group->id) && slot->database == MyDatabaseId &&
		   slot->of_key == group->of_key;
}

static bool
is_locked(const LockSlot *slot, FullTransactionId oldest_running)
{
	return !FullTransactionIdPrecedes(slot->holder, oldest_running) &&
		   TransactionIdIsInProgress(XidFromFullTransactionId(slot->holder));
}

static bool
may_predate_start(FullTransactionId oldest_running)
{
	uint64 first = pg_atomic_read_u64(&table->first_xid);

	if (first == 0 && RecoveryInProgress())
		return true;
	if (first == 0)
	{
		pg_atomic_compare_exchange_u64(&table->first_xid, &first,
									   ReadNextFullTransactionId().value);
		first = pg_atomic_read_u64(&table->first_xid);
	}
	return max_prepared_xacts > 0 && oldest_running.value < first;
}

/* The caller has a snapshot. */
LockView
lock_table_look(const GroupLock *group)
{
	FullTransactionId oldest_running = xid_widen(RecentXmin);
	LockBucket *bucket = bucket_of(group);

	Assert(TransactionIdIsNormal(RecentXmin));
	SpinLockAcquire(&bucket->mutex);
	LockBucket seen = *bucket;
	SpinLockRelease(&bucket->mutex);

	LockView view = {.bucket = bucket,
					 .version = seen.version,
					 .slot = -1,
					 .may_have_rows =
						 !FullTransactionIdPrecedes(seen.overflowed_by, oldest_running) ||
						 may_predate_start(oldest_running)};

	for (int i = 0; i < SLOTS_PER_BUCKET && view.slot < 0; i++)
		if (is_for(&seen.slots[i], group))
			view.slot = i;
	if (view.slot >= 0 && is_locked(&seen.slots[view.slot], oldest_running))
		view.holder = XidFromFullTransactionId(seen.slots[view.slot].holder);
	for (int i = 0; i < SLOTS_PER_BUCKET && view.slot < 0; i++)
		if (!is_locked(&seen.slots[i], oldest_running))
			view.slot = i;
	return view;
}

/* Takes the view's slot, or marks the bucket if it has none.  False if the view is out of date. */
bool
lock_table_take(const LockView *view, const GroupLock *group)
{
	LockSlot taken = {group->id, GetCurrentFullTransactionId(), MyDatabaseId, group->of_key};
	LockBucket *bucket = view->bucket;

	SpinLockAcquire(&bucket->mutex);

	bool is_current = bucket->version == view->version;

	if (is_current && view->slot >= 0)
		bucket->slots[view->slot] = taken;
	else if (is_current && FullTransactionIdFollows(taken.holder, bucket->overflowed_by))
		bucket->overflowed_by = taken.holder;
	bucket->version += is_current;
	SpinLockRelease(&bucket->mutex);
	return is_current;
}

/* Does nothing unless the present subtransaction has the group's slot. */
void
lock_table_release(const GroupLock *group)
{
	FullTransactionId own = GetCurrentFullTransactionIdIfAny();
	LockBucket *bucket = bucket_of(group);

	SpinLockAcquire(&bucket->mutex);
	for (LockSlot *slot = bucket->slots; slot < bucket->slots + SLOTS_PER_BUCKET; slot++)
		if (is_for(slot, group) && FullTransactionIdEquals(slot->holder, own))
			slot->holder = InvalidFullTransactionId;
	SpinLockRelease(&bucket->mutex);
}
