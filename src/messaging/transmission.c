/*
 * transmission.c
 *	  Holding a dialog's messages until they can be delivered (SND-7).
 *
 * Held messages are delivered by whoever next has the side's lock: its sender,
 * the DDL that clears their way, or the keeper.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"

#include "arguments.h"
#include "messaging/dialog.h"
#include "store/agenda.h"
#include "store/buffer.h"
#include "store/take.h"

/* DDL delivers this many dialogs itself, and leaves the rest to the keeper. */
#define DIALOGS_BEFORE_COMMIT 1000

typedef struct Drain
{
	const Side *side;
	Destination to;
	bool has_destination;
} Drain;

static Oid
lock_transmission(LOCKMODE mode)
{
	Oid table = table_oid(TABLE_TRANSMISSION);

	LockRelationOid(table, mode);
	return table;
}

void
transmission_hold(Side *side, const MessageType *type, Body body, int64 sequence)
{
	Envelope envelope = side_envelope(side);

	if (!side->endpoint.has_held)
	{
		Endpoint current;

		endpoint_fetch(&side->endpoint.handle, &current);
		current.has_held = side->endpoint.has_held = true;
		endpoint_update(&current);
		side->endpoint.tid = current.tid;
	}
	envelope.storage = lock_transmission(RowExclusiveLock);
	envelope.type = stored_name(&type->named);
	enqueue(&envelope, body, sequence);

	/* The obstacle may be removed before we commit. */
	agenda_at_commit(CHORE_TRANSMISSION, 0);
}

static bool
is_first_row(const Cursor *row)
{
	return DatumGetInt64(row->values[ROW_SEQUENCE]) == 0;
}

static bool
drain_row(Cursor *row, void *argument)
{
	Drain *drain = argument;

	if (!drain->has_destination)
		destination_find(drain->side, is_first_row(row), RowExclusiveLock, &drain->to);
	drain->has_destination = true;
	if (drain->to.verdict == VERDICT_HOLD)
		return false;

	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker transmission", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	int count = 0;
	Message *messages = row_remove(row, &count);

	for (int i = 0; i < count; i++)
	{
		const text *name = messages[i].envelope->type;
		const MessageType *type =
			catalog_by_name(TABLE_MESSAGE_TYPE, name ? text_to_cstring(name) : DEFAULT_NAME);

		/* Its contract went with it, and that has ended the dialog with an Error. */
		if (type != NULL)
			deliver(drain->side, &drain->to, type, messages[i].body, messages[i].sequence);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return true;
}

/* The caller holds the side's lock.  Returns whether nothing is held any more. */
bool
transmission_drain(const Side *side)
{
	Oid table = lock_transmission(RowExclusiveLock);
	Drain drain = {side};

	buffer_flush_for(table);
	return stream_each_row(table, &side->endpoint.handle, drain_row, &drain);
}

void
transmission_discard(const Endpoint *endpoint)
{
	if (endpoint->has_held)
		stream_discard(lock_transmission(RowExclusiveLock), &endpoint->handle);
}

static bool
find_for_first_row(Cursor *row, void *argument)
{
	Drain *drain = argument;

	destination_find(drain->side, is_first_row(row), AccessShareLock, &drain->to);
	return false;
}

/* What would become of a side's held messages now.  False if it has none. */
static bool
transmission_outlook(const Side *side, Destination *to)
{
	Drain drain = {side};
	bool is_empty = stream_each_row(lock_transmission(AccessShareLock), &side->endpoint.handle,
									find_for_first_row, &drain);

	*to = drain.to;
	return !is_empty;
}

/* False if it should be tried again. */
static bool
retry_dialog(const pg_uuid_t *handle, bool after_commit)
{
	Obstacle obstacle = {0};
	Destination to;
	GroupLock group;
	Side side;

	if (!side_find(handle, RowExclusiveLock, &side) || !transmission_outlook(&side, &to) ||
		to.verdict == VERDICT_HOLD)
		return true;

	/* A GRANT later in the same transaction may yet turn a rejection into a delivery. */
	if (to.verdict == VERDICT_REJECT && !after_commit)
		return false;
	if (!side_lock(&side, GROUP_TRY, &group, &obstacle))
		return true;
	if (obstacle.present ||
		(side.endpoint.phase != PHASE_OPEN &&
		 row_lock(TABLE_ENDPOINT, &side.endpoint.tid, LockTupleExclusive, false) != TM_Ok))
		return false;

	/* An Error has gone to both sides already, or the lifetime is over and will send one. */
	DialogState state = endpoint_state(&side.endpoint);

	if (state == STATE_ER || state == STATE_CD)
		transmission_discard(&side.endpoint);
	else
		transmission_drain(&side);

	/* Both ended while neither could tell the other (ST-8). */
	if (to.verdict == VERDICT_DISCARD && side.endpoint.phase == PHASE_ENDED)
	{
		pg_uuid_t far = id_far(*handle);

		endpoint_close_if_ended(handle);
		endpoint_close_if_ended(&far);
	}
	return true;
}

/* Delivers what can be delivered now, and returns whether that was all. */
bool
transmission_retry(bool after_commit)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker retries", ALLOCSET_DEFAULT_SIZES);
	pg_uuid_t handle = {0};
	bool finished = true;
	Cursor cursor;

	buffer_flush_for(table_oid(TABLE_TRANSMISSION));
	cursor_open_table(&cursor, TABLE_TRANSMISSION, ROW_STREAM);
	for (int dialogs = 0; after_commit || dialogs < DIALOGS_BEFORE_COMMIT; dialogs++)
	{
		cursor_restart(&cursor);
		cursor_where(&cursor, 0, BTGreaterStrategyNumber, PointerGetDatum(&handle));
		if (!cursor_next(&cursor))
			break;
		handle = *ROW_STREAM_OF(&cursor);

		MemoryContext caller = MemoryContextSwitchTo(scratch);

		finished &= retry_dialog(&handle, after_commit);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	cursor_close(&cursor);
	MemoryContextDelete(scratch);
	if (!after_commit)
		agenda_at_commit(CHORE_TRANSMISSION, 0);
	return finished;
}

/* SND-9 */
PG_FUNCTION_INFO_V1(broker_get_transmission_status);
Datum
broker_get_transmission_status(PG_FUNCTION_ARGS)
{
	Destination to = {0};
	Side side;

	broker_enter(false);
	buffer_flush_for(table_oid(TABLE_TRANSMISSION));
	if (side_find(REQUIRED_UUID(0), AccessShareLock, &side) &&
		queue_permits(side.queue, GetUserId(), ACL_SELECT | ACL_DELETE))
		transmission_outlook(&side, &to);
	PG_RETURN_TEXT_P(cstring_to_text(to.reason ? to.reason : ""));
}
