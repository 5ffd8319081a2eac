/*
 * exists.c
 *	  Answering guards.  Like SQL Server's, they see what the caller's views show.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "utils/lsyscache.h"

#include "catalog/cache.h"
#include "catalog/lookup.h"
#include "tsql/evaluate.h"
#include "tsql/exists.h"
#include "tsql/guard.h"
#include "tsql/names.h"
#include "tsql/resolve.h"

#define WHERE_NAME " WHERE name OPERATOR(pg_catalog.=) $1"

/* Invalid if there is no such notification. */
Oid
notification_queue(const char *name)
{
	List *queues = query_strings(
		"SELECT queue::pg_catalog.oid FROM broker.event_notifications" WHERE_NAME, name);

	return queues == NIL ? InvalidOid : atooid(linitial(queues));
}

static bool
routine_exists(const DottedName *name)
{
	char *schema = resolve_schema(name->schema);
	List *parts = list_make1(makeString(resolve_fold(name->object)));

	if (schema != NULL)
		parts = lcons(makeString(schema), parts);
	return resolve_can_exist(name) &&
		   FuncnameGetCandidates(parts, -1, NIL, false, false, false, true) != NULL;
}

static bool
object_exists(const DottedName *name, int finds)
{
	Oid relation = resolve_relation(name);
	int found = !OidIsValid(relation)						? 0
				: catalog_queue(relation) != NULL			? FINDS_QUEUE
				: get_rel_relkind(relation) == RELKIND_VIEW ? FINDS_VIEW
															: FINDS_TABLE;

	return (found & finds) != 0 || ((finds & FINDS_ROUTINE) != 0 && routine_exists(name));
}

/* By name alone, SQL Server finds a queue in any schema. */
static bool
queue_exists_anywhere(const char *name)
{
	return query_strings("SELECT name FROM broker.service_queues" WHERE_NAME, resolve_fold(name)) !=
		   NIL;
}

static const char *
string_or_null(Run *run, const Term *term)
{
	Scalar value = evaluate_as(run, term, DATA_STRING);

	return value.kind == SCALAR_NULL ? NULL : value.data;
}

/* NULL if it names nothing. */
static DottedName *
path_or_null(Run *run, const Term *term)
{
	const char *path = string_or_null(run, term);

	return path == NULL ? NULL : name_from_text(path, term->at);
}

static bool
notification_exists(Run *run, const Guard *guard, const char *name)
{
	Oid queue = notification_queue(name);

	if (guard->parent == NULL || !OidIsValid(queue))
		return OidIsValid(queue);

	const DottedName *parent = path_or_null(run, guard->parent);

	return parent != NULL && resolve_relation(parent) == queue;
}

static bool
guard_holds(Run *run, const Guard *guard)
{
	if (guard->view == GUARD_DATABASES)
		return (evaluate_required(run, guard->enabled, DATA_INTEGER).integer != 0) ==
			   instance_is_active();

	DottedName given = {.object = guard->name ? string_or_null(run, guard->name) : NULL};
	DottedName *name = guard->path != NULL ? path_or_null(run, guard->path) : &given;

	if (name == NULL || name->object == NULL ||
		(guard->schema != NULL && (name->schema = string_or_null(run, guard->schema)) == NULL))
		return false;
	if (guard->view == GUARD_NOTIFICATIONS)
		return notification_exists(run, guard, name->object);
	if (guard->view >= GUARD_QUEUES)
		return object_exists(name, guard->finds) ||
			   (guard->path == NULL && name->schema == NULL && (guard->finds & FINDS_QUEUE) != 0 &&
				queue_exists_anywhere(name->object));
	return query_strings(
			   psprintf("SELECT name FROM broker.%s" WHERE_NAME, guard_views[guard->view]),
			   guard->view == GUARD_COLLECTIONS ? name_of_collection(name) : name->object) != NIL;
}

bool
condition_holds(Run *run, const Term *condition)
{
	bool decisive = condition->kind == TERM_OR;
	ListCell *cell;

	if (condition->kind == TERM_GUARD)
		return guard_holds(run, condition->guard) != condition->negated;
	foreach (cell, condition->operands)
		if (condition_holds(run, lfirst(cell)) == decisive)
			return decisive != condition->negated;
	return decisive == condition->negated;
}
