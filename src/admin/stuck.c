/*
 * stuck.c
 *	  The due rows that this keeper has failed to fire, and when it tries each again.
 *
 * It is in the keeper's own memory, since writing may be what fails.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "utils/hsearch.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "admin/stuck.h"

#define FIRST_PAUSE_MICROSECONDS (5 * USECS_PER_SEC)
#define LONGEST_PAUSE_MICROSECONDS (5 * USECS_PER_MINUTE)

/* It has no padding, since it is hashed. */
typedef struct RowName
{
	Oid table;
	TransactionId inserter; /* tells a row from the next at its address */
	BlockNumber block;
	uint32 offset;
} RowName;

typedef struct Stuck
{
	RowName name;
	TimestampTz retry_at;
	int64 pause_microseconds;
} Stuck;

static HTAB *rows;
static TimestampTz last_retry;

static Stuck *
search(const Cursor *row, HASHACTION action, bool *found)
{
	RowName name = {RelationGetRelid(row->heap), HeapTupleHeaderGetRawXmin(row->tuple->t_data),
					ItemPointerGetBlockNumber(&row->tuple->t_self),
					ItemPointerGetOffsetNumber(&row->tuple->t_self)};

	return hash_search(rows, &name, action, found);
}

/* Returns when to try the row again. */
TimestampTz
stuck_add(const Cursor *row)
{
	HASHCTL sizes = {.keysize = sizeof(RowName), .entrysize = sizeof(Stuck)};
	bool found;

	if (rows == NULL)
		rows = hash_create("broker stuck rows", 16, &sizes, HASH_ELEM | HASH_BLOBS);

	Stuck *stuck = search(row, HASH_ENTER, &found);

	stuck->pause_microseconds = found
									? Min(2 * stuck->pause_microseconds, LONGEST_PAUSE_MICROSECONDS)
									: FIRST_PAUSE_MICROSECONDS;
	stuck->retry_at = GetCurrentTimestamp() + stuck->pause_microseconds;
	last_retry = Max(last_retry, stuck->retry_at);
	return stuck->retry_at;
}

/* 0 if the row has not failed. */
TimestampTz
stuck_until(const Cursor *row)
{
	/* Any that was still there would have failed again by now. */
	if (rows != NULL && GetCurrentTimestamp() > last_retry + LONGEST_PAUSE_MICROSECONDS)
	{
		hash_destroy(rows);
		rows = NULL;
	}

	const Stuck *stuck = rows ? search(row, HASH_FIND, NULL) : NULL;

	return stuck ? stuck->retry_at : 0;
}

/* Of all rows, or 0. */
TimestampTz
stuck_last_retry(void)
{
	return last_retry;
}
