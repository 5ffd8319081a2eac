/*
 * routes.c
 *	  What a change of routes, a rebalance or a reset link does to the outbox.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "admin/reroute.h"
#include "admin/routes.h"
#include "arguments.h"
#include "catalog/access.h"
#include "catalog/cache.h"
#include "catalog/routing.h"
#include "dialog/parked.h"
#include "errors.h"
#include "outbox/link.h"
#include "outbox/outbox.h"
#include "outbox/placement.h"
#include "shmem/agenda.h"
#include "table/table.h"
#include "values.h"

static List *
intersection(const List *a, const List *b)
{
	List *both = NIL;
	ListCell *cell;

	foreach (cell, a)
		if (list_has_string(b, lfirst(cell)))
			both = lappend(both, lfirst(cell));
	return both;
}

static bool
same_addresses(const List *a, const List *b)
{
	return list_length(a) == list_length(b) && list_length(intersection(a, b)) == list_length(a);
}

static void
placement_move_to(const Placement *placement, const List *addresses)
{
	const List *next = same_addresses(addresses, placement->addresses) ? NIL : addresses;

	if (!same_addresses(next, placement->next))
		placement_write(placement->named.name, placement->addresses, next);
}

/* The caller has held the exclusive lock since before it changed a route. */
void
routes_changed(void)
{
	const List *placements = catalog_all(TABLE_PLACEMENT);
	ListCell *cell;

	Assert(relation_is_locked(table_oid(TABLE_OUTBOX), ShareRowExclusiveLock));
	foreach (cell, placements)
	{
		const Placement *placement = lfirst(cell);
		List *routed = exit_addresses(route_match(placement->named.name, NULL).exits);
		List *kept = intersection(placement->next ? placement->next : placement->addresses, routed);

		if (routed != NIL)
			placement_move_to(placement, kept ? kept : routed);
	}
	reroute(REROUTE_ALL);
	parked_retry(false);
	agenda_at_commit(CHORE_SURVEY, 0);
}

PG_FUNCTION_INFO_V1(broker_rebalance);
Datum
broker_rebalance(PG_FUNCTION_ARGS)
{
	const char *service = REQUIRED_STRING(0);

	broker_enter(true);
	check_database_owner("rebalance a service");
	outbox_lock(ShareRowExclusiveLock);

	List *routed = exit_addresses(route_match(service, NULL).exits);
	const List *placements = catalog_placements(service);

	if (routed == NIL)
		ereport(ERROR, errcode(ERRCODE_BROKER_UNKNOWN_SERVICE),
				errmsg("no route leads to service \"%s\" in another database", service));
	if (placements != NIL)
		placement_move_to(linitial(placements), routed);
	reroute(REROUTE_ALL);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(broker_reset_link);
Datum
broker_reset_link(PG_FUNCTION_ARGS)
{
	const char *address = REQUIRED_STRING(0);

	broker_enter(true);
	check_database_owner("reset a link");
	outbox_lock(ShareRowExclusiveLock);

	const Link *link = catalog_link(address);

	if (link == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("there is no link to \"%s\"", address));
	link_restart(address, link->owner);
	routes_changed();
	PG_RETURN_VOID();
}
