/*
 * relation.c
 *	  The relations that stand for queues and topics.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "ddl/relation.h"

/* Runs SQL as a role, with nothing of the caller's on the search path. */
void
run_sql_as(Oid role, const char *sql)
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
	run_sql_as(GetUserId(),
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
