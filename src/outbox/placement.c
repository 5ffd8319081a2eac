/*
 * placement.c
 *	  Spreading a remote service's keys over its routes.
 *
 * The keys are spread over the routes that it has when the first is transmitted,
 * and stay so until a rebalance, or until one of those routes goes.  The keys
 * that must then move are parked until their old containers have consumed what
 * they were sent.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "catalog/cache.h"
#include "catalog/lookup.h"
#include "catalog/routing.h"
#include "outbox/placement.h"
#include "shmem/agenda.h"
#include "table/write.h"
#include "values.h"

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
