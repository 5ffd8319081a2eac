/*
 * group.c
 *	  Conversation group locks.
 *
 * A group's lock is a tuple lock on its row, or that row's uncommitted insert.
 * So savepoints, prepared transactions and deadlock detection work as they do
 * for any row, and one transaction can hold any number of groups.
 */
#include "postgres.h"

#include "access/multixact.h"
#include "access/xact.h"

#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"

#include "store/agenda.h"
#include "store/fetch.h"
#include "store/group.h"

/* Upkeep deletes the rows of keys that have no messages. */
#define KEY_ROW_LIFE (60 * USECS_PER_SEC)

enum
{
	GROUP_ID,
	GROUP_SERVICE
};

bool
group_find(GroupLock *group)
{
	Row row;

	if (!row_fetch(group->table, &group->id, &row))
		return false;
	group->service_id = DatumGetInt32(row.values[GROUP_SERVICE]);
	group->tid = row.tid;
	return true;
}

/* For an id that nobody else can be creating.  The new group is locked. */
void
group_create(GroupLock *group)
{
	Row row;

	row_set_pointer(&row, GROUP_ID, &group->id);
	row_set(&row, GROUP_SERVICE, Int32GetDatum(group->service_id), true);
	row_insert(group->table, &row);
	row_remember(group->table, &group->id, &row.tid, NULL);
	group->tid = row.tid;
	group->created = true;
}

static HeapTupleHeader
lock_header(const GroupLock *group, int buffer_mode, Buffer *buffer)
{
	Relation heap = table_open(table_oid(group->table), AccessShareLock);

	*buffer = ReadBuffer(heap, ItemPointerGetBlockNumber(&group->tid));
	table_close(heap, NoLock);
	LockBuffer(*buffer, buffer_mode);

	Page page = BufferGetPage(*buffer);

	return (HeapTupleHeader) PageGetItem(
		page, PageGetItemId(page, ItemPointerGetOffsetNumber(&group->tid)));
}

/* The transaction that holds a group's row, if any does.  Ours is preferred. */
static TransactionId
find_holder(const GroupLock *group)
{
	Buffer buffer;
	HeapTupleHeaderData header = *lock_header(group, BUFFER_LOCK_SHARE, &buffer);
	MultiXactMember only = {HeapTupleHeaderGetRawXmax(&header)};
	MultiXactMember *members = &only;
	int count = (header.t_infomask & HEAP_XMAX_INVALID) ? 0 : 1;

	UnlockReleaseBuffer(buffer);
	if (!HeapTupleHeaderXminCommitted(&header) &&
		TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetRawXmin(&header)))
		return HeapTupleHeaderGetRawXmin(&header);

	/* Locked by a transaction, and deleted by one of its subtransactions */
	if (count > 0 && (header.t_infomask & HEAP_XMAX_IS_MULTI))
		count = GetMultiXactIdMembers(only.xid, &members, false,
									  HEAP_XMAX_IS_LOCKED_ONLY(header.t_infomask));
	for (int i = 0; i < count; i++)
		if (TransactionIdIsCurrentTransactionId(members[i].xid) ||
			TransactionIdIsInProgress(members[i].xid))
			return members[i].xid;
	return InvalidTransactionId;
}

/* False if the row has been deleted. */
static bool
lock_row(GroupLock *group, GroupMode mode, Obstacle *obstacle)
{
	for (;;)
	{
		TransactionId holder = find_holder(group);

		if (TransactionIdIsCurrentTransactionId(holder))
			return true;
		if (TransactionIdIsValid(holder) && mode != GROUP_WAIT)
			*obstacle = (Obstacle){true, holder};
		if (obstacle->present || mode == GROUP_PROBE)
			return true;

		TM_Result result =
			row_lock(group->table, &group->tid, LockTupleExclusive, mode == GROUP_WAIT);

		group->newly_locked = result == TM_Ok;
		if (result != TM_WouldBlock)
			return result == TM_Ok;
		CHECK_FOR_INTERRUPTS();
	}
}

/* Finds the row, or else a transaction that is inserting it. */
static bool
search(GroupLock *group, TransactionId *inserter)
{
	Cursor cursor;
	Version version;
	bool found = false;

	cursor_find(&cursor, group->table, GROUP_ID, PointerGetDatum(&group->id));
	while (!found && cursor_next_version(&cursor, &version))
	{
		found = version == VERSION_LIVE || version == VERSION_LEAVING;
		if (version == VERSION_ARRIVING)
			*inserter = cursor.xid;
		if (found)
		{
			group->service_id = DatumGetInt32(cursor.values[GROUP_SERVICE]);
			group->tid = cursor.tuple->t_self;
			row_remember(group->table, &group->id, &group->tid, NULL);
		}
	}
	cursor_close(&cursor);
	return found;
}

static bool
find_or_create(GroupLock *group, bool may_create, TransactionId *inserter)
{
	Row row;

	if (row_fetch_remembered(group->table, &group->id, &row))
	{
		group->service_id = DatumGetInt32(row.values[GROUP_SERVICE]);
		group->tid = row.tid;
		return true;
	}
	if (!may_create)
		return search(group, inserter);

	LOCKTAG turn = table_take_turn(group->table, &group->id);
	bool found = search(group, inserter);

	if (!found && !TransactionIdIsValid(*inserter))
	{
		group_create(group);
		found = true;
		if (group->table == TABLE_KEY_GROUP)
			agenda_at_commit(CHORE_UPKEEP, GetCurrentTransactionStartTimestamp() + KEY_ROW_LIFE);
	}
	LockRelease(&turn, ExclusiveLock, false);
	return found;
}

bool
group_create_if_absent(GroupLock *group)
{
	GroupLock wanted = *group;
	TransactionId inserter = InvalidTransactionId;

	find_or_create(&wanted, true, &inserter);
	return wanted.created;
}

/*
 * False if the group does not exist and was not to be created.  Otherwise the
 * obstacle, which GROUP_WAIT never sets, tells whether another holds it.  The
 * caller has an active snapshot, which keeps a row that was found in its place.
 */
bool
group_lock(GroupLock *group, GroupMode mode, Obstacle *obstacle)
{
	int32 service_id = group->service_id;

	for (;;)
	{
		TransactionId inserter = InvalidTransactionId;

		group->service_id = service_id;
		group->newly_locked = group->created = false;
		if (find_or_create(group, service_id != 0 && mode != GROUP_PROBE, &inserter))
		{
			if (group->created || lock_row(group, mode, obstacle))
				return true;
		}
		else if (!TransactionIdIsValid(inserter))
			return false;
		else if (mode == GROUP_WAIT)
			XactLockTableWait(inserter, NULL, NULL, XLTW_None);
		else
		{
			*obstacle = (Obstacle){true, inserter};
			return true;
		}
		CHECK_FOR_INTERRUPTS();
	}
}

/*
 * Gives back a lock that was just taken and has not been used.  Otherwise a
 * receive that found the group empty would block its sender while it waits.
 * Marking a mere locker invalid is what any later visitor does once it ends.
 */
void
group_unlock(GroupLock *group)
{
	Buffer buffer;

	if (!group->newly_locked)
		return;

	HeapTupleHeader header = lock_header(group, BUFFER_LOCK_EXCLUSIVE, &buffer);

	if (HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask) && !(header->t_infomask & HEAP_XMAX_IS_MULTI))
		HeapTupleSetHintBits(header, buffer, HEAP_XMAX_INVALID, InvalidTransactionId);
	UnlockReleaseBuffer(buffer);
	group->newly_locked = false;
}
