/*
 * drain.c
 *	  Finding out when keys may move: their old containers have consumed them.
 *
 * The question travels behind every batch that was claimed before the keys were
 * held, so the time of its first answer is later than all their arrivals.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "miscadmin.h"

#include "arguments.h"
#include "transport/transport.h"

#define ASK_EVERY 200000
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
		sender->wake_at =
			Min(sender->wake_at, Max(check->ask_at, GetCurrentTimestamp() + ASK_EVERY / 10));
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
	check->ask_at = GetCurrentTimestamp() + ASK_EVERY;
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

static bool
lane_has_keys(Oid storage, int lane, const Service *service, const text *name, TimestampTz barrier)
{
	bool found = false;
	Cursor row;
	Version version;

	storage_open_cursor(&row, storage, ROW_LANE);
	cursor_where(&row, 0, BTEqualStrategyNumber, Int16GetDatum(lane));
	while (!found && cursor_next_version(&row, &version))
	{
		if (version == VERSION_DEAD || row.nulls[ROW_KEY] ||
			ROW_TIME_OF(&row, ROW_ENQUEUED_AT) > barrier)
			continue;
		found = service ? DatumGetInt32(row.values[ROW_SERVICE]) == service->named.id
						: text_equal(DatumGetTextPP(row.values[ROW_TO_SERVICE]), name);
	}
	cursor_close(&row);
	return found;
}

/*
 * At the far side.  A gateway answers for what it has yet to forward.  The lanes
 * are read twice, since a lease moves a message from one to another.
 */
bool
service_is_drained(const text *service, TimestampTz barrier)
{
	const Service *local = catalog_by_name(TABLE_SERVICE, text_to_cstring(service));
	const Queue *queue = local ? service_lock(local->named.id, AccessShareLock, &local) : NULL;
	const Band bands[] = {BAND_READY, queue ? BAND_LEASED : BAND_DELAYED, BAND_READY};
	Oid storage = queue ? queue->storage : outbox_lock(AccessShareLock);

	if (queue != NULL && !queue_permits(queue, GetUserId(), ACL_INSERT))
		return true;
	for (int i = 0; i < lengthof(bands); i++)
		for (int priority = 0; priority <= MAX_PRIORITY; priority++)
			if (lane_has_keys(storage, LANE_IN_BAND(LANE(priority, false), bands[i]),
							  queue ? local : NULL, service, barrier))
				return false;
	return true;
}
