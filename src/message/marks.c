/*
 * marks.c
 *	  Finding the marks that say which of a row's messages have left it.
 *
 * A post that is marked, or a lease that ends, may be marked where it shares a
 * row.  A mark is a row of its own, which names that row by its first id and position:
 * a post that is redriven or replayed may head a second row meanwhile.
 * It is written under a shared lock on the row, and deleted with the row.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "message/ids.h"
#include "message/marks.h"
#include "message/row.h"
#include "table/cursor.h"
#include "table/index.h"

/*
 * A cursor on a row's marks, which lasts until the next call, or NULL if the row can have
 * none.  Given no snapshot, it takes a new one.
 */
Cursor *
marks_find(Cursor *row, Snapshot snapshot)
{
	Band band = ROW_BAND_OF(row);

	if (ROW_COUNT_OF(row) == 1 || row_is_in_outbox(row) ||
		(row_has_posts(row) ? band > BAND_LEASED : band != BAND_LEASED))
		return NULL;
	if (row->companion == NULL)
	{
		/* Without the index, it is from a dump of 0.1.0, or is being dropped by pg_restore. */
		if (!OidIsValid(index_on(row->heap, ROW_BLOCKS)))
			return NULL;

		MemoryContext caller = MemoryContextSwitchTo(row->context);

		row->companion = palloc(sizeof(Cursor));
		cursor_open(row->companion, row->heap, ROW_BLOCKS);
		MemoryContextSwitchTo(caller);
	}
	cursor_use_snapshot(row->companion, snapshot ? snapshot : GetLatestSnapshot());
	cursor_restart(row->companion);
	cursor_where(row->companion, 0, BTEqualStrategyNumber, row->values[ROW_MESSAGE_ID]);
	cursor_where(row->companion, 1, BTEqualStrategyNumber, row->values[ROW_POSITION]);
	return row->companion;
}

/* Adds the mark at which the cursor is, unless a group that has the same id has a blocker there. */
bool
marks_add(Bitmapset **marked, const Cursor *mark)
{
	if (ROW_BAND_OF(mark) != BAND_MARKS)
		return false;
	*marked = bms_add_member(*marked, id_offset(DatumGetUUIDP(mark->values[ROW_MESSAGE_ID])));
	return true;
}

/* The offsets of the ids of a row's marked messages */
Bitmapset *
marks_of(Cursor *row, Snapshot snapshot)
{
	Cursor *mark = marks_find(row, snapshot);
	Bitmapset *marked = NULL;

	while (mark != NULL && cursor_next(mark))
		marks_add(&marked, mark);
	return marked;
}
