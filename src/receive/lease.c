/*
 * lease.c
 *	  Ending and extending leases: messages that are out with a worker.
 *
 * A leased message is a row of its own, in a band of its own, where it blocks its
 * group.  Going back to the queue counts as a failure, so its count of attempts
 * tells a late caller from the present holder.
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
#include "store/touch.h"
#include "store/upgrade.h"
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

/* Deletes a lease and returns its message, or NULL if another has the row. */
static Message *
remove_lease(Cursor *row, bool wait, bool reads_body)
{
	Bitmapset *none;
	int count;

	if (!storage_delete(row, wait, &none))
		return NULL;
	CommandCounterIncrement();
	if (reads_body)
		return row_unpack_except(row, NULL, false, &count);

	Message *state = palloc(sizeof(Message));

	*state = row_first(row, palloc(sizeof(Envelope)));
	return state;
}

/*
 * False if another has the row.  A dialog's group must be locked, since giving up on its
 * message ends it.
 */
static bool
fail(const Queue *queue, Cursor *row, const Setback *setback, bool wait)
{
	Envelope envelope;
	Message state = row_first(row, &envelope);

	state.attempts++;

	int failures = message_failures(&state);
	Sentence sentence =
		policy_judge(queue, (Failure){WAY_LEASE, setback->alone ? COMPANY_NONE : COMPANY_OTHERS,
									  failures, failures, .of_split = failures});
	bool buries = sentence.buries || setback->dead_letter_reason != NULL;

	if (setback->delay != DELAY_BY_POLICY)
	{
		sentence.yields = setback->delay == 0 && failures >= queue->max_attempts;
		sentence.delay_microseconds = setback->delay;
	}
	envelope.lane = LANE_IN_BAND(envelope.lane, BAND_READY);
	envelope.due_at = 0;
	state.held_until =
		sentence.delay_microseconds > 0 ? GetCurrentTimestamp() + sentence.delay_microseconds : 0;

	Message *dead = buries ? remove_lease(row, wait, true) : NULL;

	if (buries ? dead == NULL : !storage_update(row, &state, true, wait))
		return false;
	tally_change(queue->storage)->failed++;
	failure_of_lease(queue->storage, &state, &sentence);
	if (dead == NULL)
		transaction_touch(queue->storage)->arrived = true;
	else
	{
		dead->attempts++;
		dead_letter_give_up(queue, messages_in_band(dead, 1, BAND_READY, 0),
							setback->dead_letter_reason);
	}
	return true;
}

/* False if another transaction is in the way. */
bool
lease_expire(const Queue *queue, Cursor *row)
{
	RowGroup locking = row_has_posts(row) ? ROW_GROUP_LOCKED : row_try_lock_group(queue, row);
	Setback setback = {!DatumGetBool(row->values[ROW_WAS_CUT]), DELAY_BY_POLICY};
	Envelope envelope;
	Message leased = row_first(row, &envelope);

	if (locking != ROW_GROUP_LOCKED)
		return locking == ROW_GROUP_GONE && remove_lease(row, false, false) != NULL;
	if (!fail(queue, row, &setback, false))
		return false;
	lease_keep_id(&leased);
	return true;
}

/* Opens a cursor on the lease that a call's arguments name.  If false, it is closed again. */
static bool
find_lease(FunctionCallInfo fcinfo, const Queue *queue, Cursor *row)
{
	Datum id = argument_required(fcinfo, 1);
	int32 attempts = DatumGetInt32(argument_required(fcinfo, 2));

	storage_upgrade(queue->storage);
	storage_open_cursor(row, queue->storage, ROW_MESSAGE_ID);
	cursor_where(row, 0, BTEqualStrategyNumber, id);
	while (cursor_next(row))
		if (ROW_BAND_OF(row) == BAND_LEASED && ROW_INTEGER_OF(row, ROW_ATTEMPTS) == attempts &&
			ROW_TIME_OF(row, ROW_DUE_AT) > GetCurrentTimestamp())
			return true;
	cursor_close(row);
	return false;
}

/* Each of these waits for whoever has the row, and looks again if that has changed it. */
PG_FUNCTION_INFO_V1(broker_ack);
Datum
broker_ack(PG_FUNCTION_ARGS)
{
	const Queue *queue = queue_argument(fcinfo, ACL_DELETE);
	const Message *message = NULL;
	Cursor row;

	while (message == NULL && find_lease(fcinfo, queue, &row))
	{
		message = remove_lease(&row, true, queue->retention || queue->history != 0);
		cursor_close(&row);
	}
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
	bool is_done = false;
	Cursor row;

	while (!is_done && find_lease(fcinfo, queue, &row))
	{
		Envelope envelope;
		Message state = row_first(&row, &envelope);

		envelope.due_at = GetCurrentTimestamp() + duration;
		is_done = storage_update(&row, &state, DatumGetBool(row.values[ROW_WAS_CUT]), true);
		cursor_close(&row);
	}
	PG_RETURN_BOOL(is_done);
}

/* False if the dialog has ended. */
static bool
lock_dialog(const pg_uuid_t *handle)
{
	Obstacle none = {0};
	GroupLock group;
	Side side;

	return side_find(handle, RowExclusiveLock, &side) &&
		   side_lock(&side, GROUP_WAIT, &group, &none) && side.endpoint.phase == PHASE_OPEN;
}

/* A dialog's group is locked before the row, as by a move, which changes that row too. */
PG_FUNCTION_INFO_V1(broker_nack);
Datum
broker_nack(PG_FUNCTION_ARGS)
{
	const Queue *queue = queue_argument(fcinfo, ACL_DELETE);
	Setback setback = {true,
					   PG_ARGISNULL(3) ? DELAY_BY_POLICY
									   : interval_positive(PG_GETARG_DATUM(3), "delay", true),
					   PG_ARGISNULL(4) ? NULL : REQUIRED_STRING(4)};
	bool has_lock = false;
	bool is_open = true;
	bool is_done = false;
	Cursor row;

	while (!is_done && find_lease(fcinfo, queue, &row))
	{
		if (!row_has_posts(&row) && !has_lock)
		{
			pg_uuid_t handle = row_stream(&row);

			cursor_close(&row);
			is_open = lock_dialog(&handle);
			has_lock = true;
			continue;
		}
		is_done =
			is_open ? fail(queue, &row, &setback, true) : remove_lease(&row, true, false) != NULL;
		cursor_close(&row);
	}
	PG_RETURN_BOOL(is_done);
}
