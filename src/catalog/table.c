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
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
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
	[TABLE_SUBSCRIPTION] = "subscription_def",
	[TABLE_LINK] = "link",
	[TABLE_PLACEMENT] = "key_placement",
	[TABLE_INSTANCE] = "instance",
	[TABLE_ENDPOINT] = "endpoint",
	[TABLE_ENDPOINT_EVENT] = "endpoint_event",
	[TABLE_GROUP_LOCK] = "group_lock",
	[TABLE_DEADLINE] = "deadline",
	[TABLE_TRANSMISSION] = "transmission",
	[TABLE_DEAD_LETTER] = "dead_letter",
	[TABLE_HALF_MESSAGE] = "half_message",
	[TABLE_DEDUP] = "dedup",
	[TABLE_DIALOG_PEER] = "dialog_peer",
	[TABLE_OUTBOUND_BATCH] = "outbound_batch",
	[TABLE_INBOUND_BATCH] = "inbound_batch",
	[TABLE_ACTIVATION_ERROR] = "activation_error",
	[SEQUENCE_OBJECT_IDS] = "object_ids",
	[SEQUENCE_POSITIONS] = "positions",
	[VIEW_TRANSMISSION_QUEUE] = "transmission_queue",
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

static IndexShape
shape_of(Relation index)
{
	Form_pg_index form = index->rd_index;
	IndexShape shape = {RelationGetRelid(index), form->indisvalid, form->indisunique,
						!heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL),
						form->indnatts};
	bool is_plain = index->rd_rel->relam == BTREE_AM_OID && shape.key_count <= MAX_INDEX_KEYS;

	for (int i = 0; is_plain && i < shape.key_count; i++)
	{
		shape.columns[i] = form->indkey.values[i] - 1;
		is_plain = shape.columns[i] >= 0;
	}
	if (!is_plain)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("broker cannot maintain index \"%s\"", RelationGetRelationName(index)),
				errhint("Drop the index."));
	return shape;
}

/*
 * Kept in rd_amcache, which the heap does not use and every invalidation frees.
 * So the result lasts only until the next lock is taken.
 */
const Indexes *
indexes_of(Relation heap)
{
	if (heap->rd_amcache == NULL)
	{
		List *oids = RelationGetIndexList(heap);
		Indexes indexes = {0};
		ListCell *cell;

		if (list_length(oids) > MAX_INDEXES)
			elog(ERROR, "table \"broker.%s\" has too many indexes", RelationGetRelationName(heap));
		foreach (cell, oids)
		{
			Relation index = index_open(lfirst_oid(cell), AccessShareLock);

			if (index->rd_index->indisready)
				indexes.shapes[indexes.count++] = shape_of(index);
			index_close(index, AccessShareLock);
		}

		/* Taking those locks may have brought news of the table, which voids its list. */
		if (!heap->rd_indexvalid)
		{
			static Indexes for_this_call;

			for_this_call = indexes;
			return &for_this_call;
		}
		heap->rd_amcache = memcpy(MemoryContextAlloc(CacheMemoryContext, sizeof(indexes)), &indexes,
								  sizeof(indexes));
	}
	return heap->rd_amcache;
}

void
inserter_begin(Inserter *inserter, Relation heap, bool checks_unique)
{
	inserter->heap = heap;
	inserter->checks_unique = checks_unique;
	inserter->indexes = *indexes_of(heap);
	memset(inserter->opened, 0, sizeof(inserter->opened));
}

static void
index_row(Inserter *inserter, Row *row)
{
	for (int i = 0; i < inserter->indexes.count; i++)
	{
		const IndexShape *shape = &inserter->indexes.shapes[i];
		Datum keys[MAX_INDEX_KEYS];
		bool nulls[MAX_INDEX_KEYS];

		if (shape->is_partial && row->nulls[shape->columns[0]])
			continue;
		for (int key = 0; key < shape->key_count; key++)
		{
			keys[key] = row->values[shape->columns[key]];
			nulls[key] = row->nulls[shape->columns[key]];
		}
		if (inserter->opened[i] == NULL)
			inserter->opened[i] = index_open(shape->oid, RowExclusiveLock);
		index_insert(inserter->opened[i], keys, nulls, &row->tid, inserter->heap,
					 inserter->checks_unique && shape->is_unique ? UNIQUE_CHECK_YES
																 : UNIQUE_CHECK_NO,
					 false, NULL);
	}
}

void
inserter_end(Inserter *inserter)
{
	for (int i = 0; i < inserter->indexes.count; i++)
		if (inserter->opened[i] != NULL)
			index_close(inserter->opened[i], RowExclusiveLock);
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

static void
insert_in_command(Inserter *inserter, Row *row, CommandId command)
{
	HeapTuple tuple = heap_form_tuple(RelationGetDescr(inserter->heap), row->values, row->nulls);
	bool pushed = push_snapshot_for_toast();

	heap_insert(inserter->heap, tuple, command, 0, NULL);
	row->tid = tuple->t_self;
	heap_freetuple(tuple);
	index_row(inserter, row);
	if (pushed)
		PopActiveSnapshot();
}

void
inserter_add(Inserter *inserter, Row *row)
{
	insert_in_command(inserter, row, GetCurrentCommandId(true));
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
	Inserter inserter;

	inserter_begin(&inserter, heap, holds_definitions(table));
	inserter_add(&inserter, row);
	inserter_end(&inserter);
	finish_change(table, heap);
}

/*
 * Leaves a row that is never live, which cursors find only until this transaction
 * ends.  Each new pair of command ids would cost memory, so these are fixed.
 */
void
row_insert_deleted(TableId table, Row *row)
{
	Relation heap = table_open(table_oid(table), RowExclusiveLock);
	TM_FailureData unused;
	Inserter inserter;

	inserter_begin(&inserter, heap, false);
	insert_in_command(&inserter, row, FirstCommandId);
	inserter_end(&inserter);
	heap_delete(heap, &row->tid, FirstCommandId + 1, InvalidSnapshot, false, &unused, false);
	table_close(heap, NoLock);
}

/* Hides such a row at once.  A hint may say that it is dead, since it will be whatever happens. */
void
row_disown(TableId table, ItemPointer tid)
{
	Relation heap = table_open(table_oid(table), NoLock);
	Buffer buffer = ReadBuffer(heap, ItemPointerGetBlockNumber(tid));
	Page page = BufferGetPage(buffer);

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	HeapTupleSetHintBits(
		(HeapTupleHeader) PageGetItem(page, PageGetItemId(page, ItemPointerGetOffsetNumber(tid))),
		buffer, HEAP_XMIN_INVALID, InvalidTransactionId);
	UnlockReleaseBuffer(buffer);
	table_close(heap, NoLock);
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
	{
		Inserter inserter;

		inserter_begin(&inserter, heap, holds_definitions(table));
		index_row(&inserter, row);
		inserter_end(&inserter);
	}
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
row_lock(TableId table, ItemPointer tid, LockTupleMode mode, bool wait)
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
	return result;
}

/* 0 if setval has left it uncalled. */
static int64
last_value(Oid sequence)
{
	LOCAL_FCINFO(call, 1);

	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){ObjectIdGetDatum(sequence)};
	return DatumGetInt64(pg_sequence_last_value(call));
}

/*
 * Returns a sequence's value, and then advances it.  nextval would change the
 * lastval() of the caller, whose driver may be about to read it.
 *
 * No trigger can guard a sequence, and pg_write_all_data may set it back.  So the
 * caller gives the highest value that it knows to be in use.
 */
int64
sequence_reserve(TableId table, int64 in_use, int64 more)
{
	Oid sequence = table_oid(table);
	LOCKTAG tag;
	Oid user;
	int security;

	SET_LOCKTAG_TUPLE(tag, MyDatabaseId, sequence, 0, 0);
	LockRelationOid(sequence, RowExclusiveLock);
	LockAcquire(&tag, ExclusiveLock, false, false);
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(tables_owner(), security | SECURITY_LOCAL_USERID_CHANGE);

	int64 last = last_value(sequence);

	last = Max(last, in_use);
	if (more > 0)
		DirectFunctionCall2(setval_oid, ObjectIdGetDatum(sequence), Int64GetDatum(last + more));
	SetUserIdAndSecContext(user, security);
	LockRelease(&tag, ExclusiveLock, false);
	return last;
}

/*
 * A unique check would wait for a rival's whole transaction, unasked.  So those
 * who may insert a key take turns, for the moment it takes to look and insert.
 * Release the result, which is held in ExclusiveLock mode.
 */
LOCKTAG
table_take_turn(TableId table, const pg_uuid_t *key)
{
	Oid relation = table_oid(table);
	LOCKTAG turn;

	SET_LOCKTAG_TUPLE(turn, MyDatabaseId, relation, hash_bytes(key->data, UUID_LEN), 0);
	LockRelationOid(relation, RowExclusiveLock);
	LockAcquire(&turn, ExclusiveLock, false, false);
	return turn;
}
