/*
 * transmission.c
 *	  Holding a dialog's messages until they can go on (SND-7).
 *
 * Held messages are sent on by whoever next has the side's lock: its sender, the
 * DDL that clears their way, or the keeper.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "arguments.h"
#include "catalog/access.h"
#include "catalog/cache.h"
#include "catalog/queue.h"
#include "dialog/close.h"
#include "dialog/deliver.h"
#include "dialog/destination.h"
#include "dialog/side.h"
#include "dialog/transmission.h"
#include "dialog/unsent.h"
#include "message/ids.h"
#include "message/row.h"
#include "message/stream.h"
#include "message/waybill.h"
#include "outbox/outbox.h"
#include "shmem/agenda.h"
#include "store/buffer.h"
#include "store/endpoint.h"
#include "store/find.h"
#include "store/peer.h"
#include "table/cursor.h"
#include "table/table.h"
#include "table/write.h"
#include "values.h"

/* DDL delivers this many dialogs itself, and leaves the rest to the keeper. */
#define DIALOGS_BEFORE_COMMIT 1000

typedef struct Drain
{
	Side *side;
	Destination to;
	bool has_destination;
} Drain;

/* Notes in the endpoint that it uses the transmission table, and by which address. */
static void
remember_exit(Side *side, const Exit *exit)
{
	const text *address = exit ? cstring_to_text(exit->address) : side->endpoint.address;
	Endpoint current;

	if (side->endpoint.has_held && text_equal(address, side->endpoint.address))
		return;
	endpoint_fetch(&side->endpoint.handle, &current);
	current.has_held = side->endpoint.has_held = true;
	current.address = side->endpoint.address = address;
	endpoint_update(&current);
	side->endpoint.tid = current.tid;
}

/* Prepares a destination whose verdict is to hold or to transmit.  It then points into itself. */
void
transmission_begin(Side *side, Destination *to)
{
	const Exit *exit = to->verdict == VERDICT_TRANSMIT ? to->exit : NULL;

	outbox_lock(RowExclusiveLock);
	remember_exit(side, exit);
	to->envelope = side_envelope(side);
	to->envelope.expires_at = side->endpoint.lifetime;
	to->waybill = (Waybill){.to_service = unconstify(text *, side->endpoint.far_service),
							.from_service = side->service->named.name_text,
							.to_broker = far_broker_of(&side->endpoint)};
	outbox_address(&to->envelope, &to->waybill, exit);
}

/* The far side may have asked us to try again later. */
static void
find_for_row(Drain *drain, const Cursor *row, LOCKMODE mode)
{
	TimestampTz until = ROW_TIME_OF(row, ROW_HELD_UNTIL);

	destination_find(drain->side, DatumGetInt64(row->values[ROW_SEQUENCE]) == 0, mode, &drain->to);
	if (drain->to.verdict != VERDICT_TRANSMIT || row->nulls[ROW_REASON] ||
		until <= GetCurrentTimestamp())
		return;
	destination_refuse(&drain->to, VERDICT_HOLD, 0, TextDatumGetCString(row->values[ROW_REASON]));
	drain->to.retry_at = until;
}

static void
deliver_held(Destination *to, const Message *message)
{
	const text *stored = message->envelope->type;
	const char *name = stored ? text_to_cstring(stored) : DEFAULT_NAME;
	const MessageType *type = catalog_by_name(TABLE_MESSAGE_TYPE, name);

	/* Its contract went with it, and that has ended the dialog with an Error. */
	if (type == NULL)
		unsent_keep(message, psprintf("Message type \"%s\" has been dropped.", name), false);
	else if (!deliver(to, type, message->body, message->sequence))
		unsent_keep(message, to->reason, false);
}

/* False if another transaction has the row. */
static bool
pass_row_on(Destination *to, Cursor *row)
{
	if (to->verdict == VERDICT_TRANSMIT)
		return outbox_readdress(row, to->exit, NULL, 0);

	int count = 0;
	const Message *messages = row_remove(row, &count);

	for (int i = 0; i < count; i++)
		deliver_held(to, &messages[i]);
	return messages != NULL;
}

/* Whoever is removing a row may roll back, so the drain stops there, and nothing overtakes it. */
static bool
drain_row(Cursor *row, void *argument)
{
	Drain *drain = argument;

	if (!drain->has_destination)
	{
		find_for_row(drain, row, RowExclusiveLock);
		if (drain->to.verdict == VERDICT_TRANSMIT)
			remember_exit(drain->side, drain->to.exit);
	}
	drain->has_destination = true;
	if (drain->to.verdict == VERDICT_HOLD)
		return false;

	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker transmission", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	bool has_left = pass_row_on(&drain->to, row);

	MemoryContextSwitchTo(caller);
	if (drain->to.verdict == VERDICT_FAILED)
		drain->to.reason = pstrdup(drain->to.reason);
	MemoryContextDelete(scratch);
	return has_left;
}

/*
 * The caller holds the side's lock.  Returns whether nothing is held any more, and
 * sets "to" to what became of the last message.
 */
bool
transmission_drain(Side *side, Destination *to)
{
	Oid table = outbox_lock(RowExclusiveLock);
	pg_uuid_t held = stream_in_band(side->endpoint.handle, BAND_DELAYED);
	Drain drain = {side};

	buffer_flush_for(table);

	bool is_drained = stream_each_row(table, &held, drain_row, &drain);

	*to = drain.to;
	return is_drained;
}

static bool
find_for_first_row(Cursor *row, void *argument)
{
	find_for_row(argument, row, AccessShareLock);
	return false;
}

/* What would become of a side's held messages now.  False if it has none. */
static bool
transmission_outlook(const Side *side, Destination *to)
{
	pg_uuid_t held = stream_in_band(side->endpoint.handle, BAND_DELAYED);
	Drain drain = {unconstify(Side *, side)};
	bool is_empty =
		stream_each_row(outbox_lock(AccessShareLock), &held, find_for_first_row, &drain);

	*to = drain.to;
	return !is_empty;
}

/* Returns when to try again. */
static TimestampTz
retry_dialog(const pg_uuid_t *handle, bool after_commit)
{
	Obstacle obstacle = {0};
	Destination to;
	GroupLock group;
	Side side;

	if (!endpoint_fetch(handle, &side.endpoint))
		return NEVER;
	if (!try_lock_endpoint(&side.endpoint) || !try_lock_service(side.endpoint.far_service))
		return GetCurrentTimestamp() + RETRY_WHEN_BUSY;
	if (!side_find(handle, RowExclusiveLock, &side) || !transmission_outlook(&side, &to))
		return NEVER;
	if (to.verdict == VERDICT_HOLD)
		return to.retry_at != 0 ? to.retry_at : NEVER;

	/* A GRANT later in the same transaction may yet turn a rejection into a delivery. */
	if (to.verdict == VERDICT_REJECT && !after_commit)
		return GetCurrentTimestamp() + RETRY_WHEN_BUSY;
	if (!side_lock(&side, GROUP_TRY, &group, &obstacle))
		return NEVER;
	if (obstacle.present ||
		(side.endpoint.phase != PHASE_OPEN &&
		 row_lock(TABLE_ENDPOINT, &side.endpoint.tid, LockTupleExclusive, false) != TM_Ok))
		return GetCurrentTimestamp() + RETRY_WHEN_BUSY;

	/* An Error has gone to both sides already, or the lifetime is over and will send one. */
	DialogState state = endpoint_state(&side.endpoint);

	if (state == STATE_ER || state == STATE_CD)
		unsent_give_up(&side.endpoint, unsent_reason(&side.endpoint));
	else if (!transmission_drain(&side, &to))
		return GetCurrentTimestamp() + RETRY_WHEN_BUSY;

	/* Both ended while neither could tell the other (ST-8). */
	if (to.verdict == VERDICT_DISCARD && side.endpoint.phase == PHASE_ENDED)
	{
		pg_uuid_t far = id_far(*handle);

		endpoint_close_if_ended(handle);
		endpoint_close_if_ended(&far);
	}
	return NEVER;
}

/* Sends on what can be sent now, and returns when to call again. */
TimestampTz
transmission_retry(bool after_commit)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker retries", ALLOCSET_DEFAULT_SIZES);
	TimestampTz next = NEVER;
	pg_uuid_t previous = {0};
	int dialogs = 0;
	Cursor row;

	buffer_flush_for(table_oid(TABLE_TRANSMISSION));
	cursor_open_table(&row, TABLE_TRANSMISSION, ROW_LANE);
	cursor_where(&row, 0, BTGreaterEqualStrategyNumber,
				 Int16GetDatum(LANE_IN_BAND(0, BAND_DELAYED)));
	while ((after_commit || dialogs < DIALOGS_BEFORE_COMMIT) && cursor_next(&row))
	{
		if (row.nulls[ROW_SEQUENCE] || DatumGetInt32(row.values[ROW_SERVICE]) == 0)
			continue;

		pg_uuid_t handle = row_stream(&row);

		if (id_equal(&handle, &previous))
			continue;

		MemoryContext caller = MemoryContextSwitchTo(scratch);
		TimestampTz retry_at = retry_dialog(&handle, after_commit);

		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
		next = Min(next, retry_at);
		previous = handle;
		dialogs++;
	}
	cursor_close(&row);
	MemoryContextDelete(scratch);
	if (!after_commit)
		agenda_at_commit(CHORE_TRANSMISSION, 0);
	return next;
}

static bool
read_status(Cursor *row, void *status)
{
	const Waybill *waybill = waybill_read(row);

	*(const char **) status = outbox_status(waybill);
	return false;
}

/* Empty if nothing is in the way. */
const char *
transmission_status(const Side *side)
{
	const char *status = "";
	Destination to = {0};

	stream_each_row(outbox_lock(AccessShareLock), &side->endpoint.handle, read_status, &status);
	if (status[0] == '\0' && transmission_outlook(side, &to) && to.reason != NULL)
		status = to.reason;
	return status;
}

/* SND-9 */
PG_FUNCTION_INFO_V1(broker_get_transmission_status);
Datum
broker_get_transmission_status(PG_FUNCTION_ARGS)
{
	const char *status = "";
	Side side;

	broker_enter(false);
	buffer_flush_for(table_oid(TABLE_TRANSMISSION));
	if (side_find(REQUIRED_UUID(0), AccessShareLock, &side) &&
		queue_permits(side.queue, GetUserId(), ACL_SELECT | ACL_DELETE))
		status = transmission_status(&side);
	PG_RETURN_TEXT_P(cstring_to_text(status));
}
