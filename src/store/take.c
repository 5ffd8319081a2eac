/*
 * take.c
 *	  Deleting rows and handing on their messages.
 *
 * Invariant: a message of a stream is taken only under its group's lock, and
 * only after every earlier one that the taker can see.
 *
 * A taker that wants part of a row writes the rest back, in pieces of the size
 * that it takes.  A piece that is cut again becomes single messages, so no
 * message is rewritten more than twice.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "message/ids.h"
#include "message/row.h"
#include "message/stream.h"
#include "shmem/failure.h"
#include "shmem/head.h"
#include "shmem/policy.h"
#include "store/buffer.h"
#include "store/find.h"
#include "store/group.h"
#include "store/receipt.h"
#include "store/take.h"
#include "store/writer.h"
#include "table/cursor.h"
#include "table/table.h"

/* A take this small first scans a short range: a B-tree scan reads every match in a page. */
#define FEW_MESSAGES 8

/* How soon the messages behind a lease are looked at again, however long it is */
#define LEASE_RECHECK_MICROSECONDS USECS_PER_SEC

static bool
has_leased_rows(Oid storage)
{
	Cursor cursor;
	Version version = VERSION_DEAD;

	storage_open_cursor(&cursor, storage, ROW_LANE);
	cursor_where(&cursor, 0, BTGreaterEqualStrategyNumber,
				 Int16GetDatum(LANE_IN_BAND(0, BAND_LEASED)));
	cursor_where(&cursor, 0, BTLessStrategyNumber, Int16GetDatum(LANE_IN_BAND(0, BAND_LEASED + 1)));
	while (version == VERSION_DEAD && cursor_next_version(&cursor, &version))
		;
	cursor_close(&cursor);
	return version != VERSION_DEAD;
}

/* Must follow the group's lock: whoever leased the group has said so by then. */
bool
take_may_meet_leases(Take *take)
{
	Oid storage = take->queue->storage;

	if (take->caution.has_leases)
		return true;

	Caution now = failures_caution(storage);

	take->caution.has_leases = now.has_leases;
	if (!now.knows_leases)
	{
		take->caution.has_leases = has_leased_rows(storage);
		failures_note_leases(storage, take->caution.has_leases);
	}
	return take->caution.has_leases;
}

/* The caller has locked the storage, and flushed what it has sent there. */
void
take_begin(Take *take)
{
	Assert(relation_is_locked(take->queue->storage, RowExclusiveLock) &&
		   buffer_is_flushed(take->queue->storage));
	take->caution = failures_caution(take->queue->storage);
	take->wanted = take->top;
	take->heeds_yielding = !take->is_named;
	take->has_met_yielding = take->has_had_enough = take->has_cut = false;
	take->taken = 0;
	take->bytes = 0;
}

static bool
is_after_transaction_snapshot(const Cursor *row)
{
	TransactionId inserter = HeapTupleHeaderGetXmin(row->tuple->t_data);

	return IsolationUsesXactSnapshot() && !TransactionIdIsCurrentTransactionId(inserter) &&
		   XidInMVCCSnapshot(inserter, GetTransactionSnapshot());
}

/*
 * A row that still names a deleter has been received and rolled back, perhaps since
 * we read the caution.  The row is free from the moment of that abort, but the note
 * is left only a little later, before the deleter gives up the lock on its id.
 */
static void
await_news_of_failure(Take *take, const Cursor *row)
{
	HeapTupleHeader header = row->tuple->t_data;
	TransactionId deleter = HeapTupleHeaderGetRawXmax(header);

	if (!TransactionIdIsNormal(deleter) || (header->t_infomask & HEAP_XMAX_IS_MULTI) ||
		TransactionIdIsInProgress(deleter))
		return;
	XactLockTableWait(deleter, NULL, NULL, XLTW_None);
	take->caution = failures_caution(take->queue->storage);
}

/* Reads the failures of a row's first message, and whether they stand in the way. */
static Message
read_failures(Take *take, const Cursor *row, const Envelope *envelope, Obstacle *obstacle)
{
	TransactionId writer = HeapTupleHeaderGetXmin(row->tuple->t_data);
	Message first = {.envelope = envelope,
					 .position = ROW_POSITION_OF(row),
					 .held_until = ROW_TIME_OF(row, ROW_HELD_UNTIL),
					 .attempts = ROW_INTEGER_OF(row, ROW_ATTEMPTS),
					 .forgiven = ROW_INTEGER_OF(row, ROW_FORGIVEN)};

	await_news_of_failure(take, row);
	if (take->caution.disabled || (take->caution.note_count > 0 && failures_apply(&first)))
		obstacle->present = true;
	else if (first.held_until != 0 && first.held_until > GetCurrentTimestamp())
	{
		/* If we roll back a hold of our own, nobody is told that it has gone. */
		*obstacle = (Obstacle){
			true, TransactionIdIsCurrentTransactionId(writer) ? writer : InvalidTransactionId,
			first.held_until};
		if (first.held_until > take->caution.holds_until)
			failures_note_hold(envelope->storage, first.held_until);
	}
	else if (take->heeds_yielding && take->caution.yielding != 0 &&
			 message_failures(&first) >= take->caution.yielding)
		obstacle->present = take->has_met_yielding = true;
	return first;
}

/* It goes alone if it was in a batch that is being split, or has failed as often as one. */
static bool
is_suspect(const Take *take, const Message *first)
{
	const Suspects *suspects = &take->caution.suspects;
	int failures = message_failures(first);
	Failure in_batch = {take->by_handler ? WAY_HANDLER : WAY_RECEIVE, COMPANY_OTHERS, failures,
						failures};

	return (suspects->left > 0 && first->position <= suspects->up_to) ||
		   (failures > 0 && policy_judge(take->queue, in_batch).splits);
}

/*
 * Whether the row would put a suspect in company, in a transaction that receives
 * again and again.  One that asks for another group by name needs that to go on.
 */
static bool
has_had_enough(const Take *take, bool goes_alone)
{
	Receipt received;

	if (!take->is_named && receipts_exclude(take->queue->storage))
		return true;
	if (!take->caution.suspects.one_to_a_transaction ||
		!receipts_sum(take->queue->storage, &received))
		return false;
	return (goes_alone || received.has_suspect) &&
		   (!take->is_named || id_equal(take->group, &received.group));
}

static void
hand_on(Take *take, Cursor *row, const Message *first, bool goes_alone)
{
	Oid storage = take->queue->storage;
	int count = ROW_COUNT_OF(row);
	int taken = (int) Min(count, take->wanted);
	Receipt receipt = {.message_id = *DatumGetUUIDP(row->values[ROW_MESSAGE_ID]),
					   .position = first->position,
					   .count = taken,
					   .attempts = first->attempts,
					   .forgiven = first->forgiven,
					   .lane = ROW_LANE_OF(row),
					   .has_suspect = goes_alone,
					   .excludes_queues =
						   goes_alone && take->caution.suspects.spans_queues && !take->by_handler,
					   .shares_row = taken < count};

	if (take->group != NULL)
		receipt.group = *take->group;
	receipts_add(take->queue, take->by_handler, receipt);

	Message *messages =
		take->row_context ? row_unpack_to_pass_on(row, &count) : row_unpack(row, &count);

	if (taken > 1)
		receipts_reach(storage, messages[taken - 1].position);
	receipts_consume(storage, receipt.lane, receipt.position, messages[taken - 1].position);
	rows_write(messages + taken, count - taken,
			   DatumGetBool(row->values[ROW_WAS_CUT]) ? 1 : (int) Min(take->top, count), true);
	messages[0].attempts = first->attempts + receipts_failures(&messages[0]);
	messages[0].held_until = 0;

	take->taken += taken;
	take->wanted -= taken;
	for (int i = 0; take->max_bytes > 0 && i < taken; i++)
		take->bytes += messages[i].body.length;
	if (take->bytes > take->max_bytes)
		take->wanted = 0;
	take->deliver(take, messages, taken);
}

static void
cut_into_singles(Take *take, Cursor *row)
{
	int count;
	const Message *messages = row_unpack(row, &count);

	rows_write(messages, count, 1, true);
	take->has_cut = true;
	take->wanted = 0;
}

/* Takes what is wanted of a live row, or says why it cannot.  The caller has locked its group. */
void
take_row(Take *take, Cursor *row, Obstacle *obstacle)
{
	Envelope envelope = {.storage = take->queue->storage};
	Message first = read_failures(take, row, &envelope, obstacle);

	Assert(take->only_looks || row_kind(row) == ROW_OF_UNKEYED_POSTS ||
		   group_is_ours(&(GroupLock){*take->group, row_kind(row) == ROW_OF_KEY}));
	obstacle->present |= is_after_transaction_snapshot(row);
	if (obstacle->present)
		return;

	bool goes_alone = is_suspect(take, &first);

	take->has_had_enough = has_had_enough(take, goes_alone);
	if (take->has_had_enough || (goes_alone && take->taken > 0))
	{
		take->wanted = 0;
		return;
	}
	if (take->only_looks)
	{
		take->taken = 1;
		take->wanted = 0;
		return;
	}
	if (!storage_delete(row, false, &obstacle->xid))
	{
		obstacle->present = true;
		return;
	}
	if (goes_alone)
		take->wanted = 1;

	MemoryContext caller =
		MemoryContextSwitchTo(take->row_context ? take->row_context : CurrentMemoryContext);

	if (take->cuts_first && LANE_IS_UNKEYED(ROW_LANE_OF(row)) && ROW_COUNT_OF(row) > 1)
		cut_into_singles(take, row);
	else
		hand_on(take, row, &first, goes_alone);
	MemoryContextSwitchTo(caller);
	if (take->row_context != NULL)
		MemoryContextReset(take->row_context);
}

/* False if it stopped before the end of the range. */
static bool
take_range(Take *take, Cursor *cursor, HeadScan *head, Obstacle *obstacle)
{
	Version version;

	while (take->wanted > 0 && !obstacle->present)
	{
		if (!cursor_next_version(cursor, &version))
			return true;
		if (version == VERSION_LIVE && row_has_expired(cursor))
			version = VERSION_DEAD;
		if (version == VERSION_LEAVING)
			*obstacle = (Obstacle){true, cursor->xid};
		if (version == VERSION_LIVE)
		{
			int64 before = take->taken;

			take_row(take, cursor, obstacle);
			if (take->taken > before && !take->only_looks)
				version = VERSION_LEFT_BY_ME;
		}
		head_scan_pass(head, ROW_POSITION_OF(cursor), version);
	}
	return false;
}

/* The row at hand, if it will do for now.  A lease that has just ended may put one before it. */
static Cursor *
use_head(Take *take, const pg_uuid_t *stream)
{
	Cursor *head = take->head;

	if (head == NULL || !id_equal(ROW_STREAM_OF(head), stream))
		return NULL;
	take->head = NULL;
	if (!take->caution.knows_leases || take->caution.has_leases)
		return NULL;
	return take->mixes_groups || take->wanted <= ROW_COUNT_OF(head) ? head : NULL;
}

/*
 * Takes from the head of a stream, and returns whether it reached the end.  near
 * is the position of a row that is known to be there, or 0.
 */
bool
take_stream(Take *take, const pg_uuid_t *stream, int64 near, Obstacle *obstacle)
{
	if (take->wanted == 0 || obstacle->present)
		return false;

	Cursor *at_hand = use_head(take, stream);

	if (at_hand != NULL)
	{
		take_row(take, at_hand, obstacle);
		return false;
	}

	Cursor cursor;
	HeadScan head;

	storage_open_cursor(&cursor, take->queue->storage, ROW_STREAM);
	head_scan_begin(&head, &cursor, stream, !take->only_looks);

	int64 from = head.own_floor;
	bool reached_end = true;

	if (take->wanted <= FEW_MESSAGES && (near > 0 || from > 0))
	{
		int64 to = Max(near, from) + FEW_MESSAGES;

		stream_scan_range(&cursor, stream, from, to);
		reached_end = take_range(take, &cursor, &head, obstacle);
		from = to + 1;
	}
	if (reached_end)
	{
		stream_scan_range(&cursor, stream, from, PG_INT64_MAX);
		reached_end = take_range(take, &cursor, &head, obstacle);
	}
	if (!take->only_looks)
		head_scan_end(&head, !reached_end);
	cursor_close(&cursor);
	return reached_end;
}

/* Sets the obstacle if any of a stream's messages is out on a lease.  The group is locked. */
void
take_check_lease(const Take *take, const pg_uuid_t *stream, Obstacle *obstacle)
{
	pg_uuid_t leased = stream_in_band(*stream, BAND_LEASED);
	Cursor cursor;
	HeadScan head;
	Version version;

	if (obstacle->present)
		return;
	storage_open_cursor(&cursor, take->queue->storage, ROW_STREAM);
	head_scan_begin(&head, &cursor, &leased, !take->only_looks);
	stream_scan_range(&cursor, &leased, head.own_floor, PG_INT64_MAX);
	while (!obstacle->present && cursor_next_version(&cursor, &version))
	{
		TransactionId lessor = HeapTupleHeaderGetXmin(cursor.tuple->t_data);

		/* A rollback of a lease tells nobody.  Any other end does, but is not counted on. */
		if (version == VERSION_LIVE && TransactionIdIsCurrentTransactionId(lessor))
			*obstacle = (Obstacle){true, lessor};
		else if (version == VERSION_LIVE)
			*obstacle = (Obstacle){.present = true,
								   .until = GetCurrentTimestamp() + LEASE_RECHECK_MICROSECONDS};
		else if (version == VERSION_LEAVING ||
				 (version == VERSION_ARRIVING && !TransactionIdIsCurrentTransactionId(cursor.xid)))
			*obstacle = (Obstacle){true, cursor.xid};
		head_scan_pass(&head, ROW_POSITION_OF(&cursor), version);
	}
	if (!take->only_looks)
		head_scan_end(&head, false);
	cursor_close(&cursor);
}
