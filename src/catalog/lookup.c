/*
 * lookup.c
 *	  Questions that the definitions answer.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "arguments.h"
#include "catalog/definitions.h"

static char *
lower_case(const char *name)
{
	return str_tolower(name, strlen(name), DEFAULT_COLLATION_OID);
}

/* For use within ereport */
int
errhint_other_case(TableId table, const char *name)
{
	char *wanted = lower_case(name);
	char *match = NULL;
	Cursor cursor;

	cursor_open_table(&cursor, table, NO_INDEX);
	while (match == NULL && cursor_next(&cursor))
	{
		char *known = TextDatumGetCString(cursor.values[DEF_NAME]);

		if (strcmp(lower_case(known), wanted) == 0)
			match = known;
	}
	cursor_close(&cursor);
	return match ? errhint("Names are case-sensitive. Did you mean \"%s\"?", match) : 0;
}

void
catalog_report_unknown(TableId table, const char *name)
{
	int code = table == TABLE_MESSAGE_TYPE ? ERRCODE_BROKER_UNKNOWN_MESSAGE_TYPE
			   : table == TABLE_CONTRACT   ? ERRCODE_BROKER_UNKNOWN_CONTRACT
			   : table == TABLE_QUEUE	   ? ERRCODE_BROKER_UNKNOWN_QUEUE
			   : table == TABLE_SERVICE	   ? ERRCODE_BROKER_UNKNOWN_SERVICE
										   : ERRCODE_UNDEFINED_OBJECT;

	ereport(ERROR, errcode(code), errmsg("%s \"%s\" does not exist", definition_noun(table), name),
			table == TABLE_QUEUE ? 0 : errhint_other_case(table, name));
}

void
report_is_topic(const char *name)
{
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("\"%s\" is a topic, not a service", name));
}

const void *
catalog_require(TableId table, const char *name)
{
	const void *definition = catalog_by_name(table, name);

	if (definition == NULL)
		catalog_report_unknown(table, name);
	return definition;
}

void
check_name_length(const char *what, const char *name, int max_characters)
{
	if (name[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("%s name cannot be empty", what));
	if (pg_mbstrlen(name) > max_characters)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("%s name \"%.*s...\" is too long", what,
					   pg_mbcharcliplen(name, (int) strlen(name), 40), name),
				errdetail("The limit is %d characters.", max_characters));
}

int
check_priority(int level)
{
	if (level < 0 || level > MAX_PRIORITY)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("priority %d is out of range", level),
				errdetail("Levels run from 0 to %d.", MAX_PRIORITY));
	return level;
}

const Queue *
queue_require(Oid relation)
{
	const Queue *queue = catalog_queue(relation);

	if (queue != NULL)
		return queue;

	char *name = get_rel_name(relation);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_BROKER_UNKNOWN_QUEUE),
				errmsg("the queue does not exist, or has been dropped"));
	ereport(ERROR, errcode(ERRCODE_BROKER_UNKNOWN_QUEUE), errmsg("\"%s\" is not a queue", name));
}

/* NULL if the table is not, or no longer, a queue's storage. */
const Queue *
queue_of_storage(Oid storage)
{
	const char *name = get_rel_name(storage);
	const char *number = name ? strrchr(name, '_') : NULL;
	const Queue *queue =
		number ? catalog_by_id(TABLE_QUEUE, (int32) strtol(number + 1, NULL, 10)) : NULL;

	return queue != NULL && queue->storage == storage ? queue : NULL;
}

const Queue *
queue_lock_storage(Oid storage)
{
	LockRelationOid(storage, RowExclusiveLock);
	return queue_of_storage(storage);
}

/*
 * False if a definition changed before the lock was granted, or while it was
 * looked up.  The lock is kept, so that finding the same storage again settles it.
 */
static bool
lock_storage(const Queue *queue, LOCKMODE mode, uint64 generation, Oid *locked)
{
	if (!OidIsValid(queue->storage))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("the storage of queue \"%s\" is missing", queue_name(queue)),
				errhint("Drop the queue and create it again."));
	if (*locked == queue->storage)
		return true;
	if (OidIsValid(*locked))
		UnlockRelationOid(*locked, mode);
	*locked = queue->storage;
	LockRelationOid(queue->storage, mode);
	return generation == catalog_generation();
}

/*
 * Senders and receivers hold RowExclusiveLock on a queue's storage.  That keeps
 * the queue, and the services on it, from being dropped or moved.
 */
const Queue *
queue_lock(Oid relation, LOCKMODE mode)
{
	Oid locked = InvalidOid;

	for (;;)
	{
		uint64 generation = catalog_generation();
		const Queue *queue = queue_require(relation);

		if (lock_storage(queue, mode, generation, &locked))
			return queue;
	}
}

/* Locks a service's queue and returns it, or NULL if the service is gone. */
const Queue *
service_lock(int32 service_id, LOCKMODE mode, const Service **service)
{
	Oid locked = InvalidOid;

	for (;;)
	{
		uint64 generation = catalog_generation();

		*service = catalog_by_id(TABLE_SERVICE, service_id);
		if (*service == NULL)
			return NULL;

		const Queue *queue = catalog_queue((*service)->queue);

		if (queue == NULL && generation == catalog_generation())
			return NULL;
		if (queue != NULL && lock_storage(queue, mode, generation, &locked))
			return queue;
	}
}

const char *
queue_name(const Queue *queue)
{
	const char *name = get_rel_name(queue->relation);

	return name ? name : "(dropped)";
}

/* Invalid if execute_as names a role that no longer exists. */
Oid
queue_reader_role(const Queue *queue)
{
	if (!OidIsValid(queue->execute_as))
		return relation_owner(queue->relation);
	return role_exists(queue->execute_as) ? queue->execute_as : InvalidOid;
}

bool
queue_has_notification(const Queue *queue, QueueEvent event)
{
	const List *notifications = catalog_all(TABLE_NOTIFICATION);
	ListCell *cell;

	foreach (cell, notifications)
	{
		const Notification *notification = lfirst(cell);

		if (notification->queue == queue->relation && notification->event == event)
			return true;
	}
	return false;
}

/* Of the rows that restores have gathered, the oldest is the original's. */
const Instance *
catalog_instance(void)
{
	const List *rows = catalog_all(TABLE_INSTANCE);
	Instance *oldest = NULL;
	ListCell *cell;

	foreach (cell, rows)
		if (oldest == NULL || ((Instance *) lfirst(cell))->created_at < oldest->created_at)
			oldest = lfirst(cell);
	if (oldest == NULL)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("table \"broker.instance\" is empty"));
	if (list_length(rows) > 1)
		oldest->is_copy = true;
	return oldest;
}

/* Whether workers may act in this database. */
bool
instance_is_active(void)
{
	const Instance *instance = catalog_instance();

	return instance->enabled && !instance->is_copy;
}

static bool
criterion_matches(const char *criterion, const char *name)
{
	return criterion == NULL || (name != NULL && strcmp(criterion, name) == 0);
}

/* PRI-2: the contract outweighs the local service, which outweighs the remote one. */
int
catalog_priority(const char *contract, const char *local, const char *remote)
{
	const List *rules = catalog_all(TABLE_PRIORITY);
	int level = DEFAULT_PRIORITY;
	int best = -1;
	ListCell *cell;

	foreach (cell, rules)
	{
		const PriorityRule *rule = lfirst(cell);
		int weight = (rule->contract ? 4 : 0) + (rule->local_service ? 2 : 0) +
					 (rule->remote_service ? 1 : 0);

		if (weight > best && criterion_matches(rule->contract, contract) &&
			criterion_matches(rule->local_service, local) &&
			criterion_matches(rule->remote_service, remote))
		{
			best = weight;
			level = rule->level;
		}
	}
	return level;
}

/* A queue's name is its relation's OID. */
bool
row_read_named(TableId table, Datum name, Row *row)
{
	Cursor cursor;

	cursor_find(&cursor, table, DEF_NAME, name);

	bool found = cursor_next(&cursor);

	if (found)
		cursor_copy_row(&cursor, row);
	cursor_close(&cursor);
	return found;
}

int32
definition_new_id(void)
{
	return (int32) sequence_reserve(SEQUENCE_OBJECT_IDS, 1) + 1;
}
