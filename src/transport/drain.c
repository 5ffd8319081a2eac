/*
 * drain.c
 *	  Finding out when keys may move: their old containers have consumed them.
 *
 * The question travels behind every batch that was claimed before the keys were
 * parked, so the time of its first answer is later than all their arrivals.
 */
#include "postgres.h"

#include "libpq/pqformat.h"

#include "catalog/cache.h"
#include "catalog/routing.h"
#include "transport/drain.h"
#include "transport/request.h"
#include "transport/wire.h"
#include "values.h"

#define ASK_EVERY_MICROSECONDS 200000
#define FAILURES_OF_A_LOST_CONTAINER 4

static DrainCheck *
find_check(const Sender *sender, int32 placement)
{
	ListCell *cell;

	foreach (cell, sender->drain_checks)
		if (((DrainCheck *) lfirst(cell))->placement == placement)
			return lfirst(cell);
	return NULL;
}

static void
ask(Sender *sender, const Placement *placement)
{
	DrainCheck *check = find_check(sender, placement->named.id);
	StringInfoData message;

	if (check == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(sender->context);

		check = palloc0(sizeof(DrainCheck));
		check->placement = placement->named.id;
		sender->drain_checks = lappend(sender->drain_checks, check);
		MemoryContextSwitchTo(caller);
	}
	if (check->is_drained)
		return;
	if (check->ask_at > GetCurrentTimestamp() || sender->sent + 1 < list_length(sender->claims))
	{
		sender->wake_at = Min(sender->wake_at, Max(check->ask_at, GetCurrentTimestamp() +
																	  ASK_EVERY_MICROSECONDS / 10));
		return;
	}
	check->ask_at = NEVER;
	sender_begin_request(sender, &message, REQUEST_DRAINED);
	wire_put_text(&message, placement->named.name_text);
	pq_sendint64(&message, check->barrier);
	sender_request(sender, &message, (Request){REQUEST_DRAINED, .placement = check->placement});
}

void
drain_checks_ask(Sender *sender)
{
	const List *placements = catalog_all(TABLE_PLACEMENT);
	ListCell *cell;

	foreach (cell, placements)
	{
		const Placement *placement = lfirst(cell);

		if (placement->next != NIL && list_has_string(placement->addresses, sender->address))
			ask(sender, placement);
	}
}

void
drain_check_answered(Sender *sender, int32 placement, StringInfo reply)
{
	DrainCheck *check = find_check(sender, placement);

	check->barrier = pq_getmsgint64(reply);
	check->is_drained = pq_getmsgbyte(reply) != 0;
	check->ask_at = GetCurrentTimestamp() + ASK_EVERY_MICROSECONDS;
}

/* A container that has lost its route and cannot be reached is not waited for, unless it owes
 * answers. */
static bool
container_is_drained(const Placement *placement, const Sender *sender)
{
	const DrainCheck *check = find_check(sender, placement->named.id);
	const List *exits = route_match(placement->named.name, NULL).exits;

	return (check != NULL && check->is_drained) ||
		   (exit_named(exits, sender->address) == NULL &&
			sender->failures >= FAILURES_OF_A_LOST_CONTAINER && list_length(sender->claims) == 1);
}

bool
placement_is_drained(const Placement *placement, const List *senders)
{
	int drained = 0;
	ListCell *cell;

	foreach (cell, senders)
	{
		const Sender *sender = lfirst(cell);

		drained += list_has_string(placement->addresses, sender->address) &&
				   container_is_drained(placement, sender);
	}
	return drained == list_length(placement->addresses);
}
