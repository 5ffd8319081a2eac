/*
 * scan.c
 *	  Going through all of a queue's rows in bounded memory.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "message/ids.h"
#include "message/row.h"
#include "message/scan.h"
#include "table/cursor.h"
#include "table/index.h"

/* The caller has locked the storage. */
void
storage_each_row(Oid storage, StorageAction action, void *argument)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker scan", ALLOCSET_DEFAULT_SIZES);

	Cursor cursor;

	storage_open_cursor(&cursor, storage, NO_INDEX);
	while (cursor_next(&cursor))
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);

		action(&cursor, argument);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	cursor_close(&cursor);

	MemoryContextDelete(scratch);
	CommandCounterIncrement();
}

/*
 * A position that none of the queue's messages lies beyond.  It costs a probe for each
 * lane in use, except while pg_restore has the table without its indexes.
 */
int64
storage_last_position(Oid storage)
{
	int64 last = 0;
	Version version;
	Cursor row;

	LockRelationOid(storage, AccessShareLock);

	Relation heap = storage_open(storage);
	bool is_indexed = OidIsValid(index_on(heap, ROW_LANE));

	cursor_open(&row, heap, is_indexed ? ROW_LANE : NO_INDEX);
	row.direction = BackwardScanDirection;
	if (is_indexed)
		cursor_where(&row, 0, BTLessStrategyNumber, Int16GetDatum(PG_INT16_MAX));
	while (cursor_next_version(&row, &version))
	{
		last = Max(last, ROW_POSITION_OF(&row) + IDS_PER_BASE);
		if (!is_indexed)
			continue;
		cursor_restart(&row);
		cursor_where(&row, 0, BTLessStrategyNumber, row.values[ROW_LANE]);
	}
	cursor_close(&row);
	table_close(heap, AccessShareLock);
	return last;
}

void
band_scan_begin(BandScan *scan, Oid storage, Band first, Band last)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());

	scan->count = 0;
	scan->current = -1;
	for (int lane = LANE_IN_BAND(0, first); lane < LANE_IN_BAND(0, last + 1); lane++)
	{
		Cursor *cursor = palloc(sizeof(Cursor));

		storage_open_cursor(cursor, storage, ROW_LANE);
		cursor_use_snapshot(cursor, snapshot);
		cursor_where(cursor, 0, BTEqualStrategyNumber, Int16GetDatum(lane));
		if (cursor_next(cursor))
			scan->lanes[scan->count++] = cursor;
		else
			cursor_close(cursor);
	}
	UnregisterSnapshot(snapshot);
}

/* A cursor on the next row, or NULL. */
Cursor *
band_scan_next(BandScan *scan)
{
	if (scan->current >= 0 && !cursor_next(scan->lanes[scan->current]))
	{
		cursor_close(scan->lanes[scan->current]);
		scan->lanes[scan->current] = scan->lanes[--scan->count];
	}
	scan->current = scan->count - 1;
	for (int i = 0; i < scan->count - 1; i++)
		if (ROW_POSITION_OF(scan->lanes[i]) < ROW_POSITION_OF(scan->lanes[scan->current]))
			scan->current = i;
	return scan->current < 0 ? NULL : scan->lanes[scan->current];
}

void
band_scan_end(BandScan *scan)
{
	while (scan->count > 0)
		cursor_close(scan->lanes[--scan->count]);
}
