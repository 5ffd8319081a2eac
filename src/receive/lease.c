/*
 * lease.c
 *	  Leases: messages that are out with a worker, across transactions.
 *
 * A leased message lies in a band of its own, where it blocks its group.  Going
 * back to the queue counts as a failure, so its count of attempts tells a late
 * caller from the present holder.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "arguments.h"
#include "catalog/queue.h"
#include "dialog/retention.h"
#include "dialog/side.h"
#include "failure/give_up.h"
#include "failure/poison.h"
#include "message/message.h"
#include "message/row.h"
#include "receive/lease.h"
#include "shmem/failure.h"
#include "shmem/policy.h"
#include "shmem/position.h"
#include "shmem/window.h"
#include "store/buffer.h"
#include "store/find.h"
#include "store/receipt.h"
#include "store/touch.h"
#include "store/writer.h"
#include "table/cursor.h"

#define DELAY_BY_POLICY (-1)
#define LAPSED_ID_KEPT_MICROSECONDS (7 * USECS_PER_DAY)

/* How a lease ends, when not with an ack */
typedef struct Setback
{
	bool alone;
	int64 delay;
	const char *dead_letter_reason;
} Setback;

/* The transaction's first lease was written as one that fails alone, and now has company. */
static void
mark_as_batch(Oid storage, const Receipt *first)
{
	Cursor row;
	int count;

	if (storage_find_row(&row, storage, LANE_IN_BAND(first->lane, BAND_LEASED), first->position) &&
		!DatumGetBool(row.values[ROW_WAS_CUT]))
	{
		const Message *message = row_remove(&row, &count);

		rows_write(message, count, count, true);
	}
	cursor_close(&row);
}

/* Leases are marked as cut if their transaction may take more: they then do not fail alone. */
void
lease_begin(const Take *take, const Message *messages, int count, int64 duration)
{
	Receipt so_far;

	receipts_sum(take->queue->storage, &so_far);
	if (so_far.count - count == 1)
		mark_as_batch(take->queue->storage, &so_far);
	rows_write(messages_in_band(messages, count, BAND_LEASED, GetCurrentTimestamp() + duration),
			   count, count, so_far.count > 1 || take->wanted > 0);
}

/*
 * The holder may still call ack, after another worker has consumed the post.  If a
 * further copy of it had arrived by then under the same id, with no attempts yet, that
 * call would end the copy's lease.  So the queue keeps the id, and the copy gets another.
 */
void
lease_keep_id(const Message *leased)
{
	Envelope envelope = {.storage = leased->envelope->storage,
						 .lane = LANE_IN_BAND(LANE(0, true), BAND_LAPSED),
						 .due_at = GetCurrentTimestamp() + LAPSED_ID_KEPT_MICROSECONDS};

	if (message_is_post(leased))
		rows_write(&(Message){.envelope = &envelope,
							  .id = leased->id,
							  .position = positions_take(envelope.storage, 1),
							  .sequence = SEQUENCE_NONE},
				   1, 1, false);
}

static bool
renominate(Cursor *row, void *lanes)
{
	window_renominate(RelationGetRelid(row->heap), ROW_STREAM_OF(row), *(bits32 *) lanes,
					  ROW_POSITION_OF(row));
	return false;
}

/* Readers have passed the group's other messages, and must look again. */
static void
free_group(const Message *message)
{
	const Envelope *envelope = message->envelope;

	if (!message_is_post(message))
		window_release_holds(envelope->storage);

	bits32 lanes = envelope->key != NULL ? window_begin_release(envelope->storage) : 0;

	if (lanes != 0)
		stream_each_row(envelope->storage, &envelope->stream, renominate, &lanes);
}

/* A dialog's group must be locked, since giving up on its message ends it. */
static void
fail(const Queue *queue, const Message *leased, const Setback *setback)
{
	Message *message = messages_in_band(leased, 1, BAND_READY, 0);

	message->attempts++;

	int failures = message_failures(message);
	Sentence sentence =
		policy_judge(queue, (Failure){WAY_LEASE, setback->alone ? COMPANY_NONE : COMPANY_OTHERS,
									  failures, failures, .of_split = failures});

	if (setback->delay != DELAY_BY_POLICY)
	{
		sentence.yields = setback->delay == 0 && failures >= queue->max_attempts;
		sentence.delay_microseconds = setback->delay;
	}
	tally_change(queue->storage)->failed++;
	failure_of_lease(queue->storage, message, &sentence);
	if (sentence.buries || setback->dead_letter_reason != NULL)
	{
		dead_letter_give_up(queue, message, setback->dead_letter_reason);
		return;
	}
	message->held_until =
		sentence.delay_microseconds > 0 ? GetCurrentTimestamp() + sentence.delay_microseconds : 0;
	if (message->held_until != 0)
		failures_note_hold(queue->storage, message->held_until);
	rows_write(message, 1, 1, true);
	transaction_touch(queue->storage)->arrived = true;
}

/* False if another transaction is in the way. */
bool
lease_expire(const Queue *queue, Cursor *row)
{
	pg_uuid_t group;
	RowGroup locking =
		row_has_posts(row) ? ROW_GROUP_LOCKED : row_try_lock_group(queue, row, &group);
	int count = 0;
	const Message *messages = locking == ROW_GROUP_BUSY ? NULL : row_remove(row, &count);
	Setback setback = {count == 1 && !DatumGetBool(row->values[ROW_WAS_CUT]), DELAY_BY_POLICY};

	if (messages == NULL || locking == ROW_GROUP_GONE)
		return messages != NULL;
	for (int i = 0; i < count; i++)
	{
		lease_keep_id(&messages[i]);
		fail(queue, &messages[i], &setback);
	}
	free_group(messages);
	return true;
}

static bool
is_leased_to_caller(const Message *message, const void *attempts)
{
	return message->attempts == *(const int32 *) attempts &&
		   message->envelope->due_at > GetCurrentTimestamp();
}

/*
 * Removes the leased message that the arguments name, or returns NULL.  The rest
 * of its row waits in the send buffer, where this transaction's next calls find
 * it without touching the table.
 */
static const Message *
surrender(FunctionCallInfo fcinfo, const Queue *queue, bool *was_cut)
{
	const pg_uuid_t *id = REQUIRED_UUID(1);
	int32 attempts = DatumGetInt32(argument_required(fcinfo, 2));
	const Message *message = buffer_withdraw(queue->storage, id, attempts);
	Removed row = {is_leased_to_caller, &attempts};

	*was_cut = true;
	if (message != NULL)
		return message;
	message = storage_remove_id(queue->storage, id, 1 << BAND_LEASED, &row);
	if (message == NULL)
	{
		buffer_flush_for(queue->storage);
		message = storage_remove_id(queue->storage, id, 1 << BAND_LEASED, &row);
	}
	if (message == NULL)
		return NULL;
	for (int i = 0; i < row.count; i++)
		if (i != row.index)
			buffer_put_back(&message[i]);
	free_group(message);
	*was_cut = row.was_cut;
	return &message[row.index];
}

PG_FUNCTION_INFO_V1(broker_ack);
Datum
broker_ack(PG_FUNCTION_ARGS)
{
	const Queue *queue = queue_argument(fcinfo, ACL_DELETE);
	bool was_cut;
	const Message *message = surrender(fcinfo, queue, &was_cut);

	if (message != NULL)
		retain_received(queue, message, 1);
	PG_RETURN_BOOL(message != NULL);
}

PG_FUNCTION_INFO_V1(broker_extend_lease);
Datum
broker_extend_lease(PG_FUNCTION_ARGS)
{
	const Queue *queue = queue_argument(fcinfo, ACL_DELETE);
	int64 duration = interval_positive(argument_required(fcinfo, 3), "duration", false);
	bool was_cut;
	const Message *message = surrender(fcinfo, queue, &was_cut);

	if (message != NULL)
		rows_write(messages_in_band(message, 1, BAND_LEASED, GetCurrentTimestamp() + duration), 1,
				   1, was_cut);
	PG_RETURN_BOOL(message != NULL);
}

PG_FUNCTION_INFO_V1(broker_nack);
Datum
broker_nack(PG_FUNCTION_ARGS)
{
	const Queue *queue = queue_argument(fcinfo, ACL_DELETE);
	Setback setback = {true,
					   PG_ARGISNULL(3) ? DELAY_BY_POLICY
									   : interval_positive(PG_GETARG_DATUM(3), "delay", true),
					   PG_ARGISNULL(4) ? NULL : REQUIRED_STRING(4)};
	bool was_cut;
	const Message *message = surrender(fcinfo, queue, &was_cut);
	Obstacle none = {0};
	GroupLock group;
	Side side;

	if (message == NULL)
		PG_RETURN_BOOL(false);
	if (message_is_post(message) ||
		(side_find(&message->envelope->stream, RowExclusiveLock, &side) &&
		 side_lock(&side, GROUP_WAIT, &group, &none) && side.endpoint.phase == PHASE_OPEN))
		fail(queue, message, &setback);
	PG_RETURN_BOOL(true);
}
