/*
 * marks.c
 *	  Finding the marks that say which of a row's posts have been cancelled.
 *
 * A mark is a row of its own, which names that row's first id in "blocks".  It is
 * written under a shared lock on the row, and deleted with the row.
 */
#include "postgres.h"

#include "message/ids.h"
#include "message/marks.h"
#include "message/row.h"
#include "table/cursor.h"
#include "table/index.h"

/* False if the row can have none.  Otherwise the caller closes the cursor. */
bool
marks_open(Cursor *marks, const Cursor *row)
{
	/* A table that lacks the index is from a dump of 0.1.0, or is being dropped by pg_restore. */
	if (ROW_COUNT_OF(row) == 1 || !row_has_posts(row) || ROW_BAND_OF(row) > BAND_DELAYED ||
		row_is_in_outbox(row) || !OidIsValid(index_on(row->heap, ROW_BLOCKS)))
		return false;
	cursor_open(marks, row->heap, ROW_BLOCKS);
	cursor_where(marks, 0, BTEqualStrategyNumber, row->values[ROW_MESSAGE_ID]);
	return true;
}

/* Adds the mark at which the cursor is, unless a group that has the same id has a blocker there. */
bool
marks_add(Bitmapset **cancelled, const Cursor *mark)
{
	if (ROW_BAND_OF(mark) != BAND_CANCELLED)
		return false;
	*cancelled = bms_add_member(*cancelled, id_offset(DatumGetUUIDP(mark->values[ROW_MESSAGE_ID])));
	return true;
}

/* The offsets of the ids of a row's cancelled posts, as of its cursor's snapshot */
Bitmapset *
marks_of(const Cursor *row)
{
	Bitmapset *cancelled = NULL;
	Cursor mark;

	if (!marks_open(&mark, row))
		return NULL;
	cursor_use_snapshot(&mark, row->snapshot);
	while (cursor_next(&mark))
		marks_add(&cancelled, &mark);
	cursor_close(&mark);
	return cancelled;
}
