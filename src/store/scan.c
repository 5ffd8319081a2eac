/*
 * scan.c
 *	  Going through all of a queue's rows, or all endpoints, in bounded memory.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "store/row.h"
#include "store/scan.h"

static MemoryContext
scratch_context(void)
{
	return AllocSetContextCreate(CurrentMemoryContext, "broker scan", ALLOCSET_DEFAULT_SIZES);
}

/* The caller has locked the storage. */
void
storage_each_row(Oid storage, StorageAction action, void *argument)
{
	MemoryContext scratch = scratch_context();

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

void
each_endpoint(EndpointAction action, void *argument)
{
	MemoryContext scratch = scratch_context();
	Endpoint endpoint;
	Cursor cursor;

	cursor_open_table(&cursor, TABLE_ENDPOINT, NO_INDEX);
	while (endpoint_next(&cursor, &endpoint))
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);

		action(&endpoint, argument);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	cursor_close(&cursor);
	MemoryContextDelete(scratch);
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
