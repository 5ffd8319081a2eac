/*
 * relation.c
 *	  The relations that stand for queues and topics.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "catalog/access.h"
#include "ddl/relation.h"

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
