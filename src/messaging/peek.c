/*
 * peek.c
 *	  Reading a queue without receiving, best priority first.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "arguments.h"
#include "messaging/dequeue.h"
#include "messaging/outbox.h"
#include "store/buffer.h"

static const Band queue_bands[] = {BAND_READY, BAND_RECEIVED, BAND_SENT, BANDS};
static const Band transmission_bands[] = {BAND_READY, BAND_DELAYED, BANDS};

typedef struct Peek
{
	bool is_transmission;
	const Band *bands;	/* ends with BANDS */
	const char *status; /* of a row of the transmission table */
	bool has_notes;
	Cursor cursor;
	int step; /* which lane the cursor is in */
	TupleDesc descriptor;
	MemoryContext row_context;
	Message *messages;
	int count;
	int next;
	pg_uuid_t group;
} Peek;

static void
scan_lane(Peek *peek)
{
	int lane = LANE_IN_BAND(LANES - 1 - peek->step % LANES, peek->bands[peek->step / LANES]);

	cursor_restart(&peek->cursor);
	cursor_where(&peek->cursor, 0, BTEqualStrategyNumber, Int16GetDatum(lane));
}

static void
peek_end(Datum peek)
{
	cursor_close(&((Peek *) DatumGetPointer(peek))->cursor);
}

static Oid
lock_storage(int32 queue_id)
{
	const Queue *queue = catalog_by_id(TABLE_QUEUE, queue_id);

	if (queue == NULL)
		ereport(ERROR, errcode(ERRCODE_BROKER_UNKNOWN_QUEUE),
				errmsg("queue %d has no definition", queue_id),
				errhint("A dump of the schema alone leaves broker's definitions out."));
	queue_check_privilege(queue, GetUserId(), ACL_SELECT);
	return queue_lock(queue->relation, AccessShareLock)->storage;
}

static Peek *
peek_begin(FunctionCallInfo fcinfo, bool is_transmission)
{
	Peek *peek = palloc0(sizeof(Peek));
	Relation heap = storage_open(is_transmission ? outbox_lock(AccessShareLock)
												 : lock_storage(PG_GETARG_INT32(0)));

	buffer_flush_for(RelationGetRelid(heap));
	peek->is_transmission = is_transmission;
	peek->bands = is_transmission ? transmission_bands : queue_bands;
	peek->has_notes =
		!RecoveryInProgress() && failures_caution(RelationGetRelid(heap)).note_count > 0;
	get_call_result_type(fcinfo, NULL, &peek->descriptor);
	peek->row_context =
		AllocSetContextCreate(CurrentMemoryContext, "broker peek", ALLOCSET_DEFAULT_SIZES);
	cursor_open(&peek->cursor, heap, ROW_LANE);
	table_close(heap, NoLock);

	/* The query's snapshot, with the sends that were just written (SND-4). */
	PushCopiedSnapshot(GetActiveSnapshot());
	UpdateActiveSnapshotCommandId();
	cursor_use_snapshot(&peek->cursor, GetActiveSnapshot());
	PopActiveSnapshot();
	scan_lane(peek);
	return peek;
}

/* Finds the row's group, and returns whether the caller is to see the row. */
static bool
is_shown(Peek *peek)
{
	const Cursor *row = &peek->cursor;
	Endpoint endpoint;

	if (row_has_expired(row))
		return false;
	if (row->nulls[ROW_STREAM])
		return true;
	peek->group = row_stream(row);
	if (row->nulls[ROW_SEQUENCE])
		return true;

	if (!endpoint_fetch(&peek->group, &endpoint))
		return false;
	peek->group = endpoint.group;
	return endpoint.phase == PHASE_OPEN;
}

/* A dialog's rows are shown to those who may read its queue; a post, to its poster. */
static bool
is_shown_in_transmission(Peek *peek)
{
	const Cursor *row = &peek->cursor;
	const Waybill *waybill = waybill_read(row);
	pg_uuid_t handle = row->nulls[ROW_SEQUENCE] ? (pg_uuid_t){{0}} : row_stream(row);
	Side side;

	peek->status = waybill->address ? outbox_status(waybill) : NULL;
	if (DatumGetInt32(row->values[ROW_SERVICE]) != 0)
	{
		if (!side_find(&handle, AccessShareLock, &side))
			return false;
		if (peek->status == NULL)
			peek->status = transmission_status(&side);
		return queue_permits(side.queue, GetUserId(), ACL_SELECT | ACL_DELETE);
	}

	const char *service = text_to_cstring(waybill->to_service);

	if (peek->status == NULL)
		peek->status =
			waybill->reason ? text_to_cstring(waybill->reason)
			: route_match(service, id_or_null(&waybill->to_broker)).exits == NIL
				? psprintf(NO_ROUTE_REASON, service)
			: row->nulls[ROW_KEY]
				? "It is not known yet which route leads to its broker. See broker.links."
				: "Its key is moving, and waits until the old container has consumed what it was sent. See broker.key_placements.";
	return is_database_owner() ||
		   text_equal(waybill->sender, cstring_to_text(GetUserNameFromId(GetUserId(), false)));
}

/* The columns of broker.held_message (CAT-2) */
static Datum
held_message_datum(const Peek *peek, const Message *message)
{
	const Envelope *envelope = message->envelope;
	const Waybill *waybill = envelope->waybill;
	bool is_error = message_has_type(message, ERROR_TYPE);
	Output output;
	Row row;
	int n = 0;

	output_begin_row(&output, message, NULL);
	output_message(&output, message);
	row_set_pointer(&row, n++, message_is_post(message) ? NULL : &envelope->stream);
	row_set_pointer(&row, n++, waybill->to_service);
	row_set_pointer(&row, n++, id_or_null(&waybill->to_broker));
	row_set_pointer(&row, n++, waybill->from_service);
	row_set(&row, n++, output.values[MESSAGE_CONTRACT], !message_is_post(message));
	row_set(&row, n++, output.values[MESSAGE_ENQUEUED_AT], true);
	row_set(&row, n++, output.values[MESSAGE_SEQUENCE], !message_is_post(message));
	row_set(&row, n++, output.values[MESSAGE_TYPE], true);
	row_set(&row, n++, BoolGetDatum(is_error), true);
	row_set(&row, n++, BoolGetDatum(is_error || message_has_type(message, END_DIALOG_TYPE)), true);
	row_set(&row, n++, output.values[MESSAGE_BODY], !output.nulls[MESSAGE_BODY]);
	row_set_pointer(&row, n++, cstring_to_text(peek->status));
	row_set(&row, n++, output.values[MESSAGE_PRIORITY], true);
	row_set_pointer(&row, n++, &message->id);
	row_set_pointer(&row, n++, envelope->key);
	row_set_pointer(&row, n, waybill->address);
	return HeapTupleGetDatum(heap_form_tuple(peek->descriptor, row.values, row.nulls));
}

static bool
read_row(Peek *peek, MemoryContext scan_context)
{
	for (;;)
	{
		MemoryContextSwitchTo(scan_context);
		if (!cursor_next(&peek->cursor))
		{
			if (peek->bands[++peek->step / LANES] == BANDS)
				return false;
			scan_lane(peek);
			continue;
		}
		MemoryContextReset(peek->row_context);
		MemoryContextSwitchTo(peek->row_context);
		if (peek->is_transmission ? is_shown_in_transmission(peek) : is_shown(peek))
			break;
	}
	peek->messages = row_unpack(&peek->cursor, &peek->count);
	peek->next = 0;
	if (peek->has_notes)
		failures_apply(&peek->messages[0]);
	return true;
}

static Datum
peek_next(FunctionCallInfo fcinfo, bool is_transmission)
{
	MemoryContext caller = CurrentMemoryContext;
	FuncCallContext *call;

	if (SRF_IS_FIRSTCALL())
	{
		broker_enter(false);
		call = SRF_FIRSTCALL_INIT();
		MemoryContextSwitchTo(call->multi_call_memory_ctx);
		call->user_fctx = peek_begin(fcinfo, is_transmission);
		RegisterExprContextCallback(((ReturnSetInfo *) fcinfo->resultinfo)->econtext, peek_end,
									PointerGetDatum(call->user_fctx));
	}
	call = SRF_PERCALL_SETUP();

	Peek *peek = call->user_fctx;
	bool has_more = peek->next < peek->count || read_row(peek, call->multi_call_memory_ctx);

	MemoryContextSwitchTo(caller);
	if (!has_more)
	{
		UnregisterExprContextCallback(((ReturnSetInfo *) fcinfo->resultinfo)->econtext, peek_end,
									  PointerGetDatum(peek));
		peek_end(PointerGetDatum(peek));
		SRF_RETURN_DONE(call);
	}

	const Message *message = &peek->messages[peek->next++];

	if (is_transmission)
		SRF_RETURN_NEXT(call, held_message_datum(peek, message));
	SRF_RETURN_NEXT(call,
					message_datum(peek->descriptor, message,
								  LANE_IS_UNKEYED(message->envelope->lane) ? NULL : &peek->group));
}

PG_FUNCTION_INFO_V1(broker_peek);
Datum
broker_peek(PG_FUNCTION_ARGS)
{
	return peek_next(fcinfo, false);
}

PG_FUNCTION_INFO_V1(broker_peek_transmission);
Datum
broker_peek_transmission(PG_FUNCTION_ARGS)
{
	return peek_next(fcinfo, true);
}

PG_FUNCTION_INFO_V1(broker_peek_text);
Datum
broker_peek_text(PG_FUNCTION_ARGS)
{
	const bytea *body = PG_GETARG_BYTEA_PP(0);
	text *result = body_as_text_or_null((Body){VARDATA_ANY(body), VARSIZE_ANY_EXHDR(body)});

	if (result == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(result);
}
