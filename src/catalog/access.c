/*
 * access.c
 *	  Who may do what.  The privileges are PostgreSQL's own, on a queue's view.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "catalog/access.h"
#include "table/table.h"

bool broker_preloaded;

/* Every SQL function that touches broker's state starts here. */
void
broker_enter(bool writes)
{
	if (unlikely(!broker_preloaded))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("broker must be loaded via shared_preload_libraries"),
				errhint("Add \"broker\" to shared_preload_libraries in postgresql.conf, and "
						"restart the server."));
	if (writes)
	{
		PreventCommandIfReadOnly("a broker function that writes");
		PreventCommandIfParallelMode("a broker function that writes");
	}

	/* A long transaction must notice a disabled queue or a revoked privilege. */
	AcceptInvalidationMessages();
}

bool
relation_permits(Oid relation, Oid role, AclMode any_of)
{
	bool missing = false;

	return pg_class_aclcheck_ext(relation, role, any_of, &missing) == ACLCHECK_OK;
}

bool
queue_permits(const Queue *queue, Oid role, AclMode any_of)
{
	return relation_permits(queue->relation, role, any_of);
}

/* For what shows no message: a monitoring role needs no privilege on the queue. */
bool
queue_may_watch(const Queue *queue, AclMode any_of)
{
	return queue_permits(queue, GetUserId(), any_of) ||
		   has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

void
queue_check_privilege(const Queue *queue, Oid role, AclMode mode)
{
	relation_check_privilege("queue", queue->relation, role, mode);
}

void
relation_check_privilege(const char *noun, Oid relation, Oid role, AclMode mode)
{
	if (relation_permits(relation, role, mode))
		return;

	const char *privilege = mode == ACL_SELECT	 ? "SELECT"
							: mode == ACL_INSERT ? "INSERT"
												 : "DELETE";

	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for %s \"%s\"", noun, get_rel_name(relation)),
			errdetail("Role \"%s\" needs the %s privilege on it.", GetUserNameFromId(role, false),
					  privilege));
}

void
relation_check_owner(const char *noun, Oid relation)
{
	if (!has_privs_of_role(GetUserId(), relation_owner(relation)))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of %s \"%s\"", noun, get_rel_name(relation)));
}

Oid
database_owner(void)
{
	HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(MyDatabaseId));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for database %u", MyDatabaseId);

	Oid owner = ((Form_pg_database) GETSTRUCT(tuple))->datdba;

	ReleaseSysCache(tuple);
	return owner;
}

bool
is_database_owner(void)
{
	return has_privs_of_role(GetUserId(), ROLE_PG_DATABASE_OWNER);
}

void
check_database_owner(const char *action)
{
	if (!is_database_owner())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of the database to %s", action));
}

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
