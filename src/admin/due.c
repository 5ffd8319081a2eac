/*
 * due.c
 *	  What time has come for: deadlines, and rows that are delayed, leased, expiring or past.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "admin/due.h"
#include "dialog/timer.h"
#include "message/row.h"
#include "post/half.h"
#include "post/target.h"
#include "receive/lease.h"
#include "shmem/agenda.h"
#include "store/deadline.h"
#include "store/find.h"
#include "store/letter.h"
#include "table/cursor.h"
#include "values.h"

#define ROWS_PER_TRANSACTION 1000

/* False if another transaction is in the way. */
static bool
fire(const Queue *queue, Cursor *row)
{
	Band band = ROW_BAND_OF(row);
	int count = 0;

	if (band == BAND_LEASED)
		return lease_expire(queue, row);

	Message *messages = row_remove(row, &count);

	for (int i = 0; i < count && band < BAND_PAST; i++)
	{
		if (band == BAND_READY)
			dead_letter_add(queue, &messages[i], "It expired.");
		else
		{
			messages[i].enqueued_at = 0;
			enqueue_as_post(&messages[i], queue);
		}
	}

	return messages != NULL;
}

/* Returns when to call again. */
TimestampTz
due_rows_fire(const Queue *queue)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker due rows", ALLOCSET_DEFAULT_SIZES);
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz next = NEVER;
	int fired = 0;
	Cursor row;

	storage_open_cursor(&row, queue->storage, ROW_DUE_AT);
	while (cursor_next(&row))
	{
		if (ROW_TIME_OF(&row, ROW_DUE_AT) > now || fired == ROWS_PER_TRANSACTION)
		{
			next = Min(next, ROW_TIME_OF(&row, ROW_DUE_AT));
			break;
		}

		MemoryContext caller = MemoryContextSwitchTo(scratch);

		if (fire(queue, &row))
			fired++;
		else
			next = now + RETRY_WHEN_BUSY_MICROSECONDS;
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	cursor_close(&row);
	MemoryContextDelete(scratch);
	return next;
}

static bool
can_fire_deadline(const Deadline *deadline)
{
	return deadline->kind == DEADLINE_HALF_MESSAGE ? half_message_can_check(&deadline->subject)
												   : timer_can_fire(deadline);
}

static void
fire_deadline(const Deadline *deadline)
{
	if (deadline->kind == DEADLINE_HALF_MESSAGE)
		half_message_check(&deadline->subject);
	else
		timer_fire(deadline);
}

/* Returns when to call again. */
TimestampTz
due_deadlines_fire(void)
{
	return deadlines_fire(can_fire_deadline, fire_deadline, ROWS_PER_TRANSACTION);
}
