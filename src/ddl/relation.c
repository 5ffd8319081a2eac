/*
 * relation.c
 *	  The relations that stand for queues and topics.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "commands/event_trigger.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "ddl/ddl.h"

const char *dropped_view_name;

/* Runs SQL as a role, with nothing of the caller's on the search path. */
void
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

Oid
relation_creation_schema(const char *noun, RangeVar *name, Oid *existing)
{
	Oid schema = RangeVarGetAndCheckCreationNamespace(name, NoLock, existing);

	if (isAnyTempNamespace(schema))
		ereport(ERROR, errcode(ERRCODE_INVALID_TABLE_DEFINITION),
				errmsg("%s \"%s\" cannot be temporary", noun, name->relname));
	return schema;
}

Oid
relation_create_view(Oid schema, const char *name, const char *query)
{
	execute_as(GetUserId(),
			   psprintf("CREATE VIEW %s AS %s",
						quote_qualified_identifier(get_namespace_name(schema), name), query));
	return get_relname_relid(name, schema);
}

void
relation_drop(Oid relation, DropBehavior behavior, int flags)
{
	ObjectAddress address;

	ObjectAddressSet(address, RelationRelationId, relation);
	performDeletion(&address, behavior, flags);
	CommandCounterIncrement();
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

static void
remove_rest(Oid view, bool cascade)
{
	const List *services = catalog_services_of(view);
	const Service *first = services ? linitial(services) : NULL;
	Row row;

	if (first != NULL && first->is_topic)
	{
		if (object_lock(TABLE_SERVICE, PointerGetDatum(first->named.name_text), LockTupleExclusive,
						&row))
			object_remove(&topic_kind, &row, cascade);
	}
	else if (object_lock(TABLE_QUEUE, ObjectIdGetDatum(view), LockTupleExclusive, &row))
		object_remove(&queue_kind, &row, cascade || is_being_dismantled(queue_require(view)));
}

/* DROP VIEW, DROP SCHEMA and DROP OWNED take a queue's or a topic's view; this takes the rest. */
PG_FUNCTION_INFO_V1(broker_relations_dropped);
Datum
broker_relations_dropped(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_EVENT_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("broker.relations_dropped can be called only as an event trigger"));

	Node *statement = ((EventTriggerData *) fcinfo->context)->parsetree;
	bool cascade = !IsA(statement, DropStmt) || ((DropStmt *) statement)->behavior == DROP_CASCADE;

	SPI_connect();
	SPI_execute(
		"SELECT objid, object_type, object_name FROM pg_catalog.pg_event_trigger_dropped_objects()",
		true, 0);

	const SPITupleTable *dropped = SPI_tuptable;

	for (uint64 i = 0; i < dropped->numvals; i++)
	{
		bool is_null;
		Oid view = DatumGetObjectId(SPI_getbinval(dropped->vals[i], dropped->tupdesc, 1, &is_null));

		if (strcmp(SPI_getvalue(dropped->vals[i], dropped->tupdesc, 2), "view") != 0 ||
			!tables_exist() || (catalog_queue(view) == NULL && catalog_services_of(view) == NIL))
			continue;
		dropped_view_name = SPI_getvalue(dropped->vals[i], dropped->tupdesc, 3);
		broker_enter(true);
		remove_rest(view, cascade);
	}
	SPI_finish();
	PG_RETURN_VOID();
}
