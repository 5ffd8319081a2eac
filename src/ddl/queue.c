/*
 * queue.c
 *	  Queues: a view that users name and grant on, and a table behind it.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "commands/event_trigger.h"
#include "commands/tablespace.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "arguments.h"
#include "catalog/routine.h"
#include "ddl/ddl.h"
#include "store/scan.h"
#include "store/take.h"
#include "store/transaction.h"

/* Runs SQL as a role, with nothing of the caller's on the search path. */
static void
execute_as(Oid role, const char *sql)
{
	int level = NewGUCNestLevel();
	Oid user;
	int security;

	set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(role, security | SECURITY_LOCAL_USERID_CHANGE);
	SPI_connect();
	if (SPI_execute(sql, false, 0) < 0)
		elog(ERROR, "could not run: %s", sql);
	SPI_finish();
	SetUserIdAndSecContext(user, security);
	AtEOXact_GUC(true, level);
}

static const char *
tablespace_of(const Row *row)
{
	return row->nulls[QUEUE_TABLESPACE] ? get_tablespace_name(MyDatabaseTableSpace)
										: NameStr(*DatumGetName(row->values[QUEUE_TABLESPACE]));
}

static Oid
relation_of(const Row *row)
{
	return DatumGetObjectId(row->values[DEF_NAME]);
}

static void
prepare_queue(Row *row, const Row *old)
{
	queue_check_options(row, old, get_rel_namespace(relation_of(row)));
}

static void
delete_if_retained(Cursor *row, void *unused)
{
	if (ROW_LANE_OF(row) >= LANES)
		row_remove(row, NULL);
}

static void
after_queue_write(const Row *row, const Row *old)
{
	const Queue *queue = queue_lock(relation_of(row), RowExclusiveLock);

	transaction_touch(queue->storage)->redefined = true;
	if (old == NULL)
		return;
	if (option_changed(row, old, TABLE_QUEUE, QUEUE_TABLESPACE))
		execute_as(tables_owner(),
				   psprintf("SELECT broker.move_storage('%s', %s)", storage_name(queue->id),
							quote_literal_cstr(tablespace_of(row))));
	if (DatumGetBool(old->values[QUEUE_RETENTION]) && !queue->retention)
		storage_each_row(queue_lock(queue->relation, ShareRowExclusiveLock)->storage,
						 delete_if_retained, NULL);
}

static void
delete_rows_of_queue(TableId table, const Row *row, bool cascade)
{
	Cursor cursor;

	cursor_find(&cursor, table, 0, row->values[DEF_ID]);
	while (cursor_next(&cursor))
	{
		if (!cascade)
			report_in_use(TABLE_QUEUE, row, "It has dead letters.");
		row_delete(table, &cursor.tuple->t_self, true);
	}
	cursor_close(&cursor);
}

static void
drop_relation(Oid relation, DropBehavior behavior, int flags)
{
	ObjectAddress address;

	ObjectAddressSet(address, RelationRelationId, relation);
	performDeletion(&address, behavior, flags);
	CommandCounterIncrement();
}

static void
before_queue_drop(const Row *row, bool cascade)
{
	Oid storage = queue_require(relation_of(row))->storage;

	if (OidIsValid(storage))
		LockRelationOid(storage, AccessExclusiveLock);
	drop_referrers(&notification_kind, NOTIFICATION_QUEUE, TABLE_QUEUE, row, true);
	drop_referrers(&service_kind, SERVICE_QUEUE, TABLE_QUEUE, row, cascade);
	delete_rows_of_queue(TABLE_DEAD_LETTER, row, cascade);
	delete_rows_of_queue(TABLE_ACTIVATION_ERROR, row, true);
	if (!OidIsValid(storage))
		return;
	transaction_touch(storage)->dropped = true;
	drop_relation(storage, DROP_CASCADE, PERFORM_DELETION_INTERNAL | PERFORM_DELETION_QUIETLY);
}

const Kind queue_kind = {.table = TABLE_QUEUE,
						 .create_function = "create_queue",
						 .options = 12,
						 .prepare = prepare_queue,
						 .after_write = after_queue_write,
						 .before_drop = before_queue_drop};

/* A restored schema without its definitions can have left tables under the next ids. */
static int32
create_storage(const Row *row)
{
	int32 id;

	do
		id = object_new_id();
	while (OidIsValid(get_relname_relid(storage_name(id), get_namespace_oid("broker", false))));
	execute_as(
		tables_owner(),
		psprintf("SELECT broker.create_storage('%s', %s)", storage_name(id),
				 row->nulls[QUEUE_TABLESPACE] ? "NULL" : quote_literal_cstr(tablespace_of(row))));
	return id;
}

/* The subquery keeps the view from being updatable, and lets a LIMIT end the scan early. */
static Oid
create_view(Oid schema, const char *name, int32 id)
{
	execute_as(GetUserId(),
			   psprintf("CREATE VIEW %s AS SELECT (m).*, broker.peek_text((m).message_body) AS "
						"message_text FROM (SELECT broker.peek(%d) AS m) peeked",
						quote_qualified_identifier(get_namespace_name(schema), name), id));
	return get_relname_relid(name, schema);
}

static RangeVar *
name_argument(FunctionCallInfo fcinfo)
{
	broker_enter(true);
	return makeRangeVarFromNameList(parse_qualified_name("queue", REQUIRED_STRING(0)));
}

PG_FUNCTION_INFO_V1(broker_create_queue);
Datum
broker_create_queue(PG_FUNCTION_ARGS)
{
	RangeVar *name = name_argument(fcinfo);
	Oid existing;
	Oid schema = RangeVarGetAndCheckCreationNamespace(name, NoLock, &existing);
	Row row;
	Row old;

	if (isAnyTempNamespace(schema))
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("queue \"%s\" cannot be temporary", name->relname));
	object_read_options(&queue_kind, fcinfo, &row);
	row.values[DEF_NAME] = ObjectIdGetDatum(existing);
	if (OidIsValid(existing) && object_read(TABLE_QUEUE, row.values[DEF_NAME], &old))
	{
		object_report_exists(&queue_kind, fcinfo, &row, &old);
		PG_RETURN_VOID();
	}
	if (OidIsValid(existing))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("relation \"%s\" already exists, and is not a queue", name->relname));

	queue_check_options(&row, NULL, schema);
	instance_adopt_if_unused();

	int32 id = create_storage(&row);

	row_set(&row, DEF_ID, Int32GetDatum(id), true);
	row.values[DEF_NAME] = ObjectIdGetDatum(create_view(schema, name->relname, id));
	object_insert(&queue_kind, &row);
	PG_RETURN_VOID();
}

static void
check_before_locking(const RangeVar *name, Oid relation, Oid previous, void *unused)
{
	if (!OidIsValid(relation) || get_rel_name(relation) == NULL)
		return;
	queue_require(relation);
	queue_check_owner(relation);
}

static bool
lock_queue(FunctionCallInfo fcinfo, LOCKMODE view_mode, LockTupleMode row_mode, Row *row)
{
	Oid relation = RangeVarGetRelidExtended(name_argument(fcinfo), view_mode, RVR_MISSING_OK,
											check_before_locking, NULL);

	return OidIsValid(relation) &&
		   object_lock(TABLE_QUEUE, ObjectIdGetDatum(relation), row_mode, row);
}

/* Takes no lock that a sender, a receiver or a peek would wait for. */
PG_FUNCTION_INFO_V1(broker_alter_queue);
Datum
broker_alter_queue(PG_FUNCTION_ARGS)
{
	int enabled = QUEUE_ENABLED - DEF_NAME;
	Row old;

	if (!lock_queue(fcinfo, AccessShareLock, LockTupleNoKeyExclusive, &old))
		catalog_report_unknown(TABLE_QUEUE, REQUIRED_STRING(0));
	object_update(&queue_kind, fcinfo, &old);

	const Queue *queue = queue_require(relation_of(&old));

	if (queue->enabled && (!PG_ARGISNULL(enabled) || !DatumGetBool(old.values[QUEUE_ENABLED]) ||
						   queue->on_poison != POISON_DISABLE))
		failures_forgive(queue->storage);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(broker_drop_queue);
Datum
broker_drop_queue(PG_FUNCTION_ARGS)
{
	bool cascade = REQUIRED_BOOL(2);
	Row row;

	if (!lock_queue(fcinfo, AccessExclusiveLock, LockTupleExclusive, &row))
		object_report_missing(TABLE_QUEUE, REQUIRED_STRING(0), REQUIRED_BOOL(1));
	else
	{
		object_remove(&queue_kind, &row, cascade);
		drop_relation(relation_of(&row), cascade ? DROP_CASCADE : DROP_RESTRICT, 0);
	}
	PG_RETURN_VOID();
}

/* pg_restore --clean drops a storage table's indexes, and then its view without CASCADE. */
static bool
is_being_dismantled(const Queue *queue)
{
	if (!OidIsValid(queue->storage))
		return true;

	Relation heap = table_open(queue->storage, AccessExclusiveLock);
	bool has_indexes = RelationGetIndexList(heap) != NIL;

	table_close(heap, NoLock);
	return !has_indexes;
}

static List *
dropped_views(void)
{
	MemoryContext caller = CurrentMemoryContext;
	List *views = NIL;

	SPI_connect();
	SPI_execute("SELECT objid, object_type FROM pg_catalog.pg_event_trigger_dropped_objects()",
				true, 0);
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		HeapTuple tuple = SPI_tuptable->vals[i];
		bool is_null;

		if (strcmp(SPI_getvalue(tuple, SPI_tuptable->tupdesc, 2), "view") != 0)
			continue;

		MemoryContext spi = MemoryContextSwitchTo(caller);

		views = lappend_oid(
			views, DatumGetObjectId(SPI_getbinval(tuple, SPI_tuptable->tupdesc, 1, &is_null)));
		MemoryContextSwitchTo(spi);
	}
	SPI_finish();
	return views;
}

/* DROP VIEW, DROP SCHEMA and DROP OWNED take a queue's view; this takes the rest. */
PG_FUNCTION_INFO_V1(broker_relations_dropped);
Datum
broker_relations_dropped(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "not fired by an event trigger");

	Node *statement = ((EventTriggerData *) fcinfo->context)->parsetree;
	bool cascade = !IsA(statement, DropStmt) || ((DropStmt *) statement)->behavior == DROP_CASCADE;
	List *views = dropped_views();
	ListCell *cell;
	Row row;

	foreach (cell, views)
	{
		if (!tables_exist() ||
			!object_lock(TABLE_QUEUE, ObjectIdGetDatum(lfirst_oid(cell)), LockTupleExclusive, &row))
			continue;
		broker_enter(true);
		object_remove(&queue_kind, &row,
					  cascade || is_being_dismantled(queue_require(relation_of(&row))));
	}
	PG_RETURN_VOID();
}
