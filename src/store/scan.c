/*
 * scan.c
 *	  Going through all of a queue's rows, or all endpoints, in bounded memory.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"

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
