/*
 * deadline.c
 *	  Things to be done at a time.  Whoever deletes a deadline's row decides
 *	  whether it fires.
 */
#include "postgres.h"

#include "access/stratnum.h"

#include "shmem/agenda.h"
#include "store/deadline.h"
#include "table/cursor.h"
#include "table/write.h"
#include "values.h"

enum
{
	DEADLINE_DUE,
	DEADLINE_SUBJECT,
	DEADLINE_KIND
};

/* How soon to look again at a due deadline that an open transaction cancels or is in the way of */
#define RETRY_MICROSECONDS 100000

void
deadline_add(Deadline deadline)
{
	Row row;

	row_set(&row, DEADLINE_DUE, TimestampTzGetDatum(deadline.due), true);
	row_set_pointer(&row, DEADLINE_SUBJECT, &deadline.subject);
	row_set(&row, DEADLINE_KIND, CharGetDatum(deadline.kind), true);
	row_insert(TABLE_DEADLINE, &row);
	agenda_at_commit(CHORE_DEADLINES, deadline.due);
}

static bool
find(Deadline deadline, bool cancel)
{
	Cursor cursor;

	if (deadline.due == 0)
		return false;
	cursor_find(&cursor, TABLE_DEADLINE, DEADLINE_DUE, TimestampTzGetDatum(deadline.due));
	cursor_where(&cursor, 1, BTEqualStrategyNumber, PointerGetDatum(&deadline.subject));
	cursor_where(&cursor, 2, BTEqualStrategyNumber, CharGetDatum(deadline.kind));

	bool found = cursor_next(&cursor);

	/* If a worker has the row, the deadline is firing and it is too late. */
	if (found && cancel)
		row_delete(TABLE_DEADLINE, &cursor.tuple->t_self, false);
	cursor_close(&cursor);
	return found;
}

bool
deadline_exists(Deadline deadline)
{
	return find(deadline, false);
}

void
deadline_cancel(Deadline deadline)
{
	find(deadline, true);
}

/* Fires up to limit deadlines that are due, and returns when to come back, also for any passed. */
TimestampTz
deadlines_fire(bool (*can_fire)(const Deadline *), void (*fire)(const Deadline *), int limit)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz next = NEVER;
	Cursor cursor;

	cursor_open_table(&cursor, TABLE_DEADLINE, DEADLINE_DUE);
	while (cursor_next(&cursor))
	{
		Deadline deadline = {DatumGetTimestampTz(cursor.values[DEADLINE_DUE]),
							 *DatumGetUUIDP(cursor.values[DEADLINE_SUBJECT]),
							 DatumGetChar(cursor.values[DEADLINE_KIND])};

		if (deadline.due > now || limit == 0)
		{
			next = Min(next, deadline.due);
			break;
		}
		if (can_fire(&deadline) && row_delete(TABLE_DEADLINE, &cursor.tuple->t_self, false))
		{
			fire(&deadline);
			limit--;
		}
		else
			next = now + RETRY_MICROSECONDS;
	}
	cursor_close(&cursor);
	return next;
}
