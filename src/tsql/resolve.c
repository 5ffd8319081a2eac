/*
 * resolve.c
 *	  What a script's names mean in this database.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "nodes/makefuncs.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "catalog/lookup.h"
#include "catalog/queue.h"
#include "tsql/evaluate.h"
#include "tsql/names.h"
#include "tsql/resolve.h"

/* As SQL folds a name that is not in quotes, so that it can be typed without them. */
char *
resolve_fold(const char *name)
{
	return downcase_identifier(name, (int) strlen(name), false, false);
}

/* NULL for NULL, which leaves it to the search path. */
char *
resolve_schema(const char *schema)
{
	if (schema == NULL || !name_is_dbo(schema))
		return schema == NULL ? NULL : resolve_fold(schema);

	List *path = fetch_search_path(false);

	if (path == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
				errmsg("no schema has been selected to stand for dbo"),
				errhint("Set search_path."));
	return get_namespace_name(linitial_oid(path));
}

/* A queue's or a routine's name, as SQL text. */
char *
resolve_object(const DottedName *name)
{
	return quote_qualified_identifier(resolve_schema(name->schema), resolve_fold(name->object));
}

/* The catalog would cut a long name short, and might find another object. */
bool
resolve_can_exist(const DottedName *name)
{
	return strlen(name->object) < NAMEDATALEN &&
		   (name->schema == NULL || strlen(name->schema) < NAMEDATALEN);
}

/* Invalid if there is none. */
Oid
resolve_relation(const DottedName *name)
{
	if (!resolve_can_exist(name))
		return InvalidOid;
	return RangeVarGetRelid(
		makeRangeVar(resolve_schema(name->schema), resolve_fold(name->object), -1), NoLock, true);
}

Oid
resolve_queue(const DottedName *name)
{
	Oid relation = resolve_relation(name);

	if (!OidIsValid(relation))
		catalog_report_unknown(TABLE_QUEUE, resolve_object(name));
	return queue_require(relation)->relation;
}

/* A role is made outside the script, so it may have been given either spelling. */
char *
resolve_role(const char *name)
{
	if (name_is_dbo(name))
		return GetUserNameFromId(GetUserId(), false);
	if (strlen(name) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("role name \"%s\" is too long", name));
	return OidIsValid(get_role_oid(name, true)) ? pstrdup(name) : resolve_fold(name);
}

bool
is_current_database(Run *run, const Term *instance)
{
	Scalar value = evaluate(run, instance);

	return value.kind == SCALAR_STRING && pg_strcasecmp(value.data, "CURRENT DATABASE") == 0;
}

/* Runs SQL as the caller, with one parameter of type text, and returns its first column. */
List *
query_strings(const char *query, const char *parameter)
{
	MemoryContext caller = CurrentMemoryContext;
	Oid type = TEXTOID;
	Datum value = CStringGetTextDatum(parameter);
	List *strings = NIL;

	SPI_connect();
	if (SPI_execute_with_args(query, 1, &type, &value, NULL, false, 0) < 0)
		elog(ERROR, "could not run: %s", query);
	MemoryContextSwitchTo(caller);
	for (uint64 i = 0; i < SPI_processed; i++)
		strings = lappend(strings, SPI_getvalue(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, 1));
	SPI_finish();
	return strings;
}
