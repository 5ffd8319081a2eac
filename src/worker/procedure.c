/*
 * procedure.c
 *	  Calling a routine that runs its own receive loop (ACT-6).
 *
 * It goes through a top-level portal, as a client's statement would, so that a
 * procedure may commit.
 */
#include "postgres.h"

#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/backend_status.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/routine.h"
#include "compat.h"
#include "worker/procedure.h"

/* Pops the caller's snapshot, and may return in a later transaction. */
void
procedure_call(const Routine *routine)
{
	MemoryContextSwitchTo(MessageContext);

	const char *name = routine_qualified_name(routine->oid);
	const char *sql = psprintf(
		"%s %s()", get_func_prokind(routine->oid) == PROKIND_PROCEDURE ? "CALL" : "SELECT", name);

	debug_query_string = sql;
	pgstat_report_activity(STATE_RUNNING, sql);

	RawStmt *statement = linitial(pg_parse_query(sql));
	List *plans = pg_plan_queries(pg_analyze_and_rewrite_fixedparams(statement, sql, NULL, 0, NULL),
								  sql, 0, NULL);
	Portal portal = CreatePortal("", true, true);
	QueryCompletion completion;

	PopActiveSnapshot();
	portal->visible = false;
	PortalDefineQuery(portal, NULL, sql, CreateCommandTag(statement->stmt), plans, NULL);
	PortalStart(portal, NULL, 0, InvalidSnapshot);
	PortalRun(portal, FETCH_ALL, true, None_Receiver, None_Receiver, &completion);
	PortalDrop(portal, false);
	debug_query_string = NULL;
}
