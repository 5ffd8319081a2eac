/*
 * table.h
 *	  Reading and writing broker's own tables without the executor.
 */
#ifndef BROKER_TABLE_H
#define BROKER_TABLE_H

#include "access/relscan.h"
#include "access/tableam.h"
#include "storage/lock.h"
#include "utils/rel.h"
#include "utils/snapshot.h"
#include "utils/uuid.h"

#include "compat.h"

typedef enum TableId
{
	/* Definitions */
	TABLE_SCHEMA_COLLECTION,
	TABLE_MESSAGE_TYPE,
	TABLE_CONTRACT,
	TABLE_QUEUE,
	TABLE_SERVICE,
	TABLE_PRIORITY,
	TABLE_ROUTE,
	TABLE_NOTIFICATION,
	TABLE_SUBSCRIPTION,
	TABLE_LINK,
	TABLE_PLACEMENT,
	TABLE_INSTANCE,

	/* State */
	TABLE_ENDPOINT,
	TABLE_ENDPOINT_EVENT,
	TABLE_GROUP_LOCK,
	TABLE_DEADLINE,
	TABLE_TRANSMISSION,
	TABLE_DEAD_LETTER,
	TABLE_HALF_MESSAGE,
	TABLE_DEDUP,
	TABLE_DIALOG_PEER,
	TABLE_OUTBOUND_BATCH,
	TABLE_INBOUND_BATCH,
	TABLE_ACTIVATION_ERROR,

	/* Other relations */
	SEQUENCE_OBJECT_IDS,
	SEQUENCE_POSITIONS,
	VIEW_TRANSMISSION_QUEUE,
	COMPOSITE_MESSAGE,
	COMPOSITE_PACKED_ROW,
	TABLE_IDS
} TableId;

#define MAX_COLUMNS 32
#define MAX_INDEXES 12
#define MAX_INDEX_KEYS 4

/* A row's columns, numbered from 0. */
typedef struct Row
{
	ItemPointerData tid;
	bool is_new; /* as read: this transaction has inserted it, so no other sees any version */
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];
} Row;

/* What a version of a row is to a cursor's snapshot. */
typedef enum Version
{
	VERSION_DEAD,
	VERSION_LIVE,
	VERSION_ARRIVING,	/* another transaction is inserting it */
	VERSION_LEAVING,	/* another transaction is deleting it */
	VERSION_LEFT_BY_ME, /* this one deleted it, and may yet roll back */
} Version;

typedef struct IndexShape
{
	Oid oid;
	bool is_valid;
	bool is_unique;
	bool is_partial; /* ours leave out the rows whose first key is null */
	int key_count;
	int columns[MAX_INDEX_KEYS];
} IndexShape;

/* The indexes of a table that take entries */
typedef struct Indexes
{
	int count;
	IndexShape shapes[MAX_INDEXES];
} Indexes;

/* Inserts rows, opening each index when the first row needs it. */
typedef struct Inserter
{
	Relation heap;
	bool checks_unique;
	Indexes indexes;
	Relation opened[MAX_INDEXES];
} Inserter;

typedef struct Cursor
{
	Relation heap;
	Relation index;
	IndexScanDesc index_scan;
	TableScanDesc heap_scan;
	ScanDirection direction;
	TupleTableSlot *slot;
	Snapshot snapshot;
	SnapshotData not_removable;
	ScanKeyData keys[3];
	int key_count;
	bool started;

	/* The current row */
	HeapTuple tuple;
	Datum *values;
	bool *nulls;
	TransactionId xid; /* who inserts or deletes it, where its Version has one */
} Cursor;

#define NO_INDEX (-1)

extern bool tables_exist(void);
extern Oid table_oid(TableId table);
extern Oid table_oid_if_known(TableId table);
extern void tables_forget(void);
extern Oid tables_owner(void);
extern LOCKTAG table_take_turn(TableId table, const pg_uuid_t *key);
extern int64 sequence_reserve(TableId table, int64 in_use, int64 more);

extern void cursor_open(Cursor *cursor, Relation heap, int index_column);
extern void cursor_open_table(Cursor *cursor, TableId table, int index_column);
extern void cursor_where(Cursor *cursor, int index_key, StrategyNumber strategy, Datum value);
extern void cursor_find(Cursor *cursor, TableId table, int column, Datum value);
extern void cursor_use_snapshot(Cursor *cursor, Snapshot snapshot);
extern bool cursor_limit_blocks(Cursor *cursor, BlockNumber start, BlockNumber count);
extern void cursor_restart(Cursor *cursor);
extern bool cursor_next(Cursor *cursor);
extern bool cursor_next_version(Cursor *cursor, Version *version);
extern Version cursor_version(Cursor *cursor);
extern void row_from_tuple(Row *row, HeapTuple tuple, Relation heap);
extern void cursor_copy_row(Cursor *cursor, Row *row);
extern void cursor_close(Cursor *cursor);
extern bool xid_is_running(TransactionId xid, Snapshot snapshot);

extern const Indexes *indexes_of(Relation heap);
extern void inserter_begin(Inserter *inserter, Relation heap, bool checks_unique);
extern void inserter_add(Inserter *inserter, Row *row);
extern void inserter_end(Inserter *inserter);
extern bool relation_delete(Relation heap, ItemPointer tid, bool wait, TransactionId *holder);
extern void row_insert(TableId table, Row *row);
extern void row_insert_deleted(TableId table, Row *row);
extern void row_disown(TableId table, ItemPointer tid);
extern void row_update(TableId table, Row *row);
extern bool row_delete(TableId table, ItemPointer tid, bool wait);
extern TM_Result row_lock(TableId table, ItemPointer tid, LockTupleMode mode, bool wait);

static inline void
row_set(Row *row, int column, Datum value, bool present)
{
	row->values[column] = present ? value : (Datum) 0;
	row->nulls[column] = !present;
}

static inline void
row_set_pointer(Row *row, int column, const void *value)
{
	row_set(row, column, PointerGetDatum(value), value != NULL);
}

#endif
