/*
 * table.c
 *	  Finding broker's own tables, and writing to them without the executor.
 *
 * No privileges are checked and no triggers fire here.  The row_* functions
 * make each change visible to this transaction's next cursor at once.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "commands/extension.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "catalog/definitions.h"
#include "catalog/table.h"

static const char *const table_names[TABLE_IDS] = {
	[TABLE_SCHEMA_COLLECTION] = "schema_collection_def",
	[TABLE_MESSAGE_TYPE] = "message_type_def",
	[TABLE_CONTRACT] = "contract_def",
	[TABLE_QUEUE] = "queue_def",
	[TABLE_SERVICE] = "service_def",
	[TABLE_PRIORITY] = "priority_def",
	[TABLE_ROUTE] = "route_def",
	[TABLE_NOTIFICATION] = "notification_def",
	[TABLE_INSTANCE] = "instance",
	[TABLE_ENDPOINT] = "endpoint",
	[TABLE_ENDPOINT_EVENT] = "endpoint_event",
	[TABLE_DIALOG_GROUP] = "dialog_group",
	[TABLE_KEY_GROUP] = "key_group",
	[TABLE_DEADLINE] = "deadline",
	[TABLE_TRANSMISSION] = "transmission",
	[TABLE_DEAD_LETTER] = "dead_letter",
	[TABLE_ACTIVATION_ERROR] = "activation_error",
	[SEQUENCE_OBJECT_IDS] = "object_ids",
	[SEQUENCE_POSITIONS] = "positions",
	[COMPOSITE_MESSAGE] = "message",
	[COMPOSITE_PACKED_ROW] = "packed_row",
};

static Oid table_oids[TABLE_IDS];

bool
tables_exist(void)
{
	return OidIsValid(get_extension_oid("broker", true));
}

static Oid
find_table(TableId table)
{
	Oid oid = get_relname_relid(table_names[table], get_namespace_oid("broker", true));

	if (!OidIsValid(oid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"broker.%s\" does not exist", table_names[table]));
	return oid;
}

Oid
table_oid(TableId table)
{
	if (likely(OidIsValid(table_oids[table])))
		return table_oids[table];

	/* It is an invalidation of the instance table that makes us forget. */
	table_oids[TABLE_INSTANCE] = find_table(TABLE_INSTANCE);
	return table_oids[table] = find_table(table);
}

Oid
table_oid_if_known(TableId table)
{
	return table_oids[table];
}

void
tables_forget(void)
{
	memset(table_oids, 0, sizeof(table_oids));
}

Oid
tables_owner(void)
{
	return relation_owner(table_oid(TABLE_INSTANCE));
}

/* Our only partial indexes leave out the rows whose first key is null. */
static void
index_row(Relation heap, Row *row, bool check_unique)
{
	List *indexes = RelationGetIndexList(heap);
	ListCell *cell;

	foreach (cell, indexes)
	{
		Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);
		Form_pg_index form = index->rd_index;
		Datum keys[INDEX_MAX_KEYS];
		bool nulls[INDEX_MAX_KEYS] = {0};

		for (int i = 0; i < form->indnatts; i++)
		{
			if (form->indkey.values[i] <= 0 || index->rd_rel->relam != BTREE_AM_OID)
				ereport(
					ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("broker cannot maintain index \"%s\"", RelationGetRelationName(index)),
					errhint("Drop the index."));
			keys[i] = row->values[form->indkey.values[i] - 1];
			nulls[i] = row->nulls[form->indkey.values[i] - 1];
		}
		if (form->indisready &&
			(!nulls[0] || heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL)))
			index_insert(index, keys, nulls, &row->tid, heap,
						 check_unique && form->indisunique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO,
						 false, NULL);
		index_close(index, RowExclusiveLock);
	}
	list_free(indexes);
}

/* Writing or deleting an out-of-line value needs a snapshot, and a commit has none. */
static bool
push_snapshot_for_toast(void)
{
	if (ActiveSnapshotSet())
		return false;
	PushActiveSnapshot(GetTransactionSnapshot());
	return true;
}

void
relation_insert(Relation heap, Row *row, bool check_unique)
{
	HeapTuple tuple = heap_form_tuple(RelationGetDescr(heap), row->values, row->nulls);
	bool pushed = push_snapshot_for_toast();

	heap_insert(heap, tuple, GetCurrentCommandId(true), 0, NULL);
	row->tid = tuple->t_self;
	heap_freetuple(tuple);
	index_row(heap, row, check_unique);
	if (pushed)
		PopActiveSnapshot();
}

/* False if the row is gone, or if it is held and we may not wait. */
bool
relation_delete(Relation heap, ItemPointer tid, bool wait, TransactionId *holder)
{
	TM_FailureData failure;
	TM_Result result =
		heap_delete(heap, tid, GetCurrentCommandId(true), InvalidSnapshot, wait, &failure, false);

	if (result != TM_Ok && holder != NULL)
		*holder = failure.xmax;
	return result == TM_Ok;
}

/*
 * Only names can collide.  Checking the keys that we generate would visit
 * every dead version of an often-updated row.
 */
static bool
holds_definitions(TableId table)
{
	return table <= TABLE_INSTANCE;
}

static void
finish_change(TableId table, Relation heap)
{
	table_close(heap, NoLock);
	if (holds_definitions(table))
		catalog_changed();
	CommandCounterIncrement();
}

void
row_insert(TableId table, Row *row)
{
	Relation heap = table_open(table_oid(table), RowExclusiveLock);

	relation_insert(heap, row, holds_definitions(table));
	finish_change(table, heap);
}

/* The caller holds a lock that keeps other writers away from the row. */
void
row_update(TableId table, Row *row)
{
	Relation heap = table_open(table_oid(table), RowExclusiveLock);
	HeapTuple tuple = heap_form_tuple(RelationGetDescr(heap), row->values, row->nulls);
	bool pushed = push_snapshot_for_toast();

	compat_heap_update(heap, &row->tid, tuple);
	row->tid = tuple->t_self;
	if (!HeapTupleIsHeapOnly(tuple))
		index_row(heap, row, holds_definitions(table));
	heap_freetuple(tuple);
	if (pushed)
		PopActiveSnapshot();
	finish_change(table, heap);
}

bool
row_delete(TableId table, ItemPointer tid, bool wait)
{
	Relation heap = table_open(table_oid(table), RowExclusiveLock);
	bool deleted = relation_delete(heap, tid, wait, NULL);

	finish_change(table, heap);
	return deleted;
}

TM_Result
row_lock(TableId table, ItemPointer tid, LockTupleMode mode, bool wait, TransactionId *holder)
{
	Relation heap = table_open(table_oid(table), RowExclusiveLock);
	HeapTupleData tuple = {.t_self = *tid};
	Buffer buffer;
	TM_FailureData failure;
	TM_Result result =
		heap_lock_tuple(heap, &tuple, GetCurrentCommandId(true), mode,
						wait ? LockWaitBlock : LockWaitSkip, false, &buffer, &failure);

	ReleaseBuffer(buffer);
	table_close(heap, NoLock);
	if (result != TM_Ok && holder != NULL)
		*holder = failure.xmax;
	return result;
}
