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
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "store/head.h"
#include "store/take.h"
#include "store/transaction.h"

/* A take this small first scans a short range: a B-tree scan reads every match in a page. */
#define FEW_MESSAGES 8

void
take_begin(Take *take)
{
	take->caution = failures_caution(take->queue->storage);
	take->narrowed = take->caution.singles > 0 && take->top > 1;
	take->wanted = take->narrowed ? 1 : take->top;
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

/* Reads the failures of a row's first message, and whether they stand in the way. */
static Message
read_failures(const Take *take, const Cursor *row, const Envelope *envelope, Obstacle *obstacle)
{
	Message first = {.envelope = envelope, .position = ROW_POSITION_OF(row)};

	if (!row->nulls[ROW_ATTEMPTS])
		first.attempts = DatumGetInt32(row->values[ROW_ATTEMPTS]);
	if (!row->nulls[ROW_HELD_UNTIL])
		first.held_until = DatumGetTimestampTz(row->values[ROW_HELD_UNTIL]);
	if (first.position == take->charged_ahead)
		first.attempts--;
	else if (take->caution.note_count > 0 && failures_apply(&first))
		obstacle->present = true;
	else if (first.held_until != 0 && first.held_until > GetCurrentTimestamp())
	{
		*obstacle = (Obstacle){.present = true, .until = first.held_until};
		if (first.held_until > take->caution.holds_until)
			failures_note_hold(envelope->storage, first.held_until);
	}
	return first;
}

/* If it failed in a batch, nobody could tell that it was the cause. */
static bool
must_go_alone(const Take *take, const Cursor *row, int attempts)
{
	const Queue *queue = take->queue;

	return attempts > 0 && (take->by_handler || queue->on_poison == POISON_DEAD_LETTER ||
							(queue->on_poison == POISON_HOLD && attempts >= queue->max_attempts &&
							 LANE_IS_UNKEYED(ROW_LANE_OF(row))));
}

static void
hand_on(Take *take, Cursor *row, int attempts)
{
	int count;
	Message *messages = row_unpack(row, &count);
	int taken = (int) Min(count, take->wanted);
	Receipt receipt = {.position = messages[0].position,
					   .count = taken,
					   .attempts = attempts,
					   .lane = ROW_LANE_OF(row),
					   .narrowed = take->narrowed,
					   .shares_row = taken < count};

	if (take->group != NULL)
		receipt.group = *take->group;
	receipts_add(take->queue, take->by_handler, receipt);
	receipts_consume(take->queue->storage, receipt.lane, receipt.position,
					 messages[taken - 1].position);
	rows_write(messages + taken, count - taken,
			   DatumGetBool(row->values[ROW_WAS_CUT]) ? 1 : (int) Min(take->top, count), true);

	messages[0].attempts = attempts + receipts_failures(&messages[0]);
	messages[0].held_until = 0;
	take->taken += taken;
	take->wanted -= taken;
	for (int i = 0; take->max_bytes > 0 && i < taken; i++)
		take->bytes += messages[i].body.length;
	if (take->bytes > take->max_bytes)
		take->wanted = 0;
	take->deliver(take, messages, taken);
}

/* Takes what is wanted of a live row, or says why it cannot. */
void
take_row(Take *take, Cursor *row, Obstacle *obstacle)
{
	Envelope envelope = {.storage = take->queue->storage};
	int attempts = read_failures(take, row, &envelope, obstacle).attempts;

	obstacle->present |= is_after_transaction_snapshot(row);
	if (obstacle->present)
		return;
	if (take->only_looks)
	{
		take->taken = 1;
		take->wanted = 0;
		return;
	}
	if (must_go_alone(take, row, attempts))
	{
		take->narrowed = true;
		take->wanted = take->taken == 0;
		if (take->wanted == 0)
			return;
	}

	transaction_touch(envelope.storage);
	if (!relation_delete(row->heap, &row->tuple->t_self, false, &obstacle->xid))
	{
		obstacle->present = true;
		return;
	}
	if (take->row_context == NULL)
	{
		hand_on(take, row, attempts);
		return;
	}

	MemoryContext caller = MemoryContextSwitchTo(take->row_context);

	hand_on(take, row, attempts);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(take->row_context);
}

static void
scan_stream_range(Cursor *cursor, const pg_uuid_t *stream, int64 from, int64 to)
{
	cursor_restart(cursor);
	cursor_where(cursor, 0, BTEqualStrategyNumber, PointerGetDatum(stream));
	cursor_where(cursor, 1, BTGreaterEqualStrategyNumber, Int64GetDatum(from));
	cursor_where(cursor, 1, BTLessEqualStrategyNumber, Int64GetDatum(to));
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

/*
 * Takes from the head of a stream, and returns whether it reached the end.  near
 * is the position of a row that is known to be there, or 0.
 */
bool
take_stream(Take *take, const pg_uuid_t *stream, int64 near, Obstacle *obstacle)
{
	if (take->wanted == 0 || obstacle->present)
		return false;

	Relation heap = storage_open(take->queue->storage);
	Cursor cursor;
	HeadScan head;

	cursor_open(&cursor, heap, ROW_STREAM);
	head_scan_begin(&head, &cursor, stream, !take->only_looks);

	int64 from = head.own_floor;
	bool drained = true;

	if (take->wanted <= FEW_MESSAGES && (near > 0 || from > 0))
	{
		int64 to = Max(near, from) + FEW_MESSAGES;

		scan_stream_range(&cursor, stream, from, to);
		drained = take_range(take, &cursor, &head, obstacle);
		from = to + 1;
	}
	if (drained)
	{
		scan_stream_range(&cursor, stream, from, PG_INT64_MAX);
		drained = take_range(take, &cursor, &head, obstacle);
	}
	if (!take->only_looks)
		head_scan_end(&head);
	cursor_close(&cursor);
	table_close(heap, NoLock);
	return drained;
}

/* Acts on a stream's rows in order.  False if the action stopped it by returning false. */
bool
stream_each_row(Oid storage, const pg_uuid_t *stream, RowAction action, void *argument)
{
	Relation heap = storage_open(storage);
	bool finished = true;
	Cursor cursor;
	HeadScan head;

	cursor_open(&cursor, heap, ROW_STREAM);
	head_scan_begin(&head, &cursor, stream, false);
	scan_stream_range(&cursor, stream, head.own_floor, PG_INT64_MAX);
	while (finished && cursor_next(&cursor))
		finished = action(&cursor, argument);
	cursor_close(&cursor);
	table_close(heap, NoLock);
	return finished;
}

/* Deletes a row and returns its messages; NULL if another transaction has it. */
Message *
row_remove(Cursor *row, int *count)
{
	Oid storage = RelationGetRelid(row->heap);
	Message *messages = NULL;

	transaction_touch(storage);
	if (!relation_delete(row->heap, &row->tuple->t_self, false, NULL))
		return NULL;
	if (count != NULL)
		messages = row_unpack(row, count);
	receipts_consume(storage, ROW_LANE_OF(row), ROW_POSITION_OF(row), ROW_POSITION_OF(row));
	return messages;
}

static bool
discard_row(Cursor *row, void *unused)
{
	row_remove(row, NULL);
	return true;
}

void
stream_discard(Oid storage, const pg_uuid_t *stream)
{
	stream_each_row(storage, stream, discard_row, NULL);
}

/* Opens a cursor, which the caller closes, on the row that starts at a position. */
bool
storage_find_row(Cursor *cursor, Oid storage, int16 lane, int64 position)
{
	Relation heap = storage_open(storage);

	cursor_open(cursor, heap, ROW_LANE);
	table_close(heap, NoLock);
	cursor_where(cursor, 0, BTEqualStrategyNumber, Int16GetDatum(lane));
	cursor_where(cursor, 1, BTEqualStrategyNumber, Int64GetDatum(position));
	return cursor_next(cursor);
}
