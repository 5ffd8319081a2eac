/*
 * placement.c
 *	  Spreading a remote service's keys over its routes.
 *
 * The keys are spread over the routes that it has when the first is transmitted,
 * and stay so until a rebalance, or until one of those routes goes.  The keys
 * that must then move are held until their old containers have consumed what
 * they were sent.
 */
#include "postgres.h"

#include "arguments.h"
#include "messaging/dialog.h"
#include "messaging/outbox.h"
#include "store/agenda.h"

/* It gets a new id, by which the transmitter knows to ask the containers afresh. */
void
placement_write(const char *service, const List *addresses, const List *next)
{
	Row row;

	if (row_read_named(TABLE_PLACEMENT, CStringGetTextDatum(service), &row))
		row_delete(TABLE_PLACEMENT, &row.tid, true);
	row_set(&row, DEF_ID, Int32GetDatum(definition_new_id()), true);
	row_set_pointer(&row, DEF_OWNER, NULL);
	row_set_pointer(&row, DEF_NAME, cstring_to_text(service));
	row_set(&row, PLACEMENT_ADDRESSES, list_to_text_array(addresses), true);
	row_set(&row, PLACEMENT_NEXT, list_to_text_array(next), next != NIL);
	row_insert(TABLE_PLACEMENT, &row);
	agenda_at_commit(CHORE_TRANSMIT, 0);
}

/* A key of the service is about to be transmitted. */
void
placement_fix(const text *service)
{
	const char *name = text_to_cstring(service);
	List *addresses =
		catalog_placements(name) ? NIL : exit_addresses(route_match(name, NULL).exits);

	if (addresses != NIL)
		placement_write(name, addresses, NIL);
}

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

	foreach (cell, placements)
	{
		const Placement *placement = lfirst(cell);
		List *routed = exit_addresses(route_match(placement->named.name, NULL).exits);
		List *kept = intersection(placement->next ? placement->next : placement->addresses, routed);

		if (routed != NIL)
			placement_move_to(placement, kept ? kept : routed);
	}
	reroute(REROUTE_ALL);
	transmission_retry(false);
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
