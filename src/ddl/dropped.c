/*
 * dropped.c
 *	  Removing the rest of a queue or topic whose view SQL has dropped.
 */
#include "postgres.h"

#include "commands/event_trigger.h"
#include "executor/spi.h"

#include "catalog/access.h"
#include "catalog/cache.h"
#include "catalog/queue.h"
#include "ddl/object.h"
#include "ddl/queue.h"
#include "ddl/reference.h"
#include "ddl/topic.h"
#include "table/table.h"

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
