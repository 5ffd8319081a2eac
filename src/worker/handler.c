/*
 * handler.c
 *	  One transaction of a reader that receives for its routine.
 *
 * The routine is called only once the receive is complete, so it may use the
 * queue as it likes.  When its calls turn slow, the messages that it has not
 * reached are written back, and the transaction commits.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "pgstat.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "arguments.h"
#include "messaging/dequeue.h"
#include "messaging/output.h"
#include "messaging/poison.h"
#include "store/buffer.h"
#include "store/state.h"
#include "worker/worker.h"

/* Calls share a commit for this long. */
#define TRANSACTION_MICROSECONDS 50000
#define BATCH_GROWTH 16
#define BATCH_BYTES (64 * 1024 * 1024)

typedef struct Received
{
	Message *message;
	pg_uuid_t group;
} Received;

typedef struct Batch
{
	Dequeue request;
	Received *items;
	int count;
	int capacity;
	FmgrInfo function;
	TupleDesc descriptor;
	uint64 endings; /* the count of ended dialogs when the batch was received */
} Batch;

static void
collect(Take *take, Message *messages, int count)
{
	Batch *batch = (Batch *) take;

	if (batch->count + count > batch->capacity)
	{
		batch->capacity = 2 * (batch->count + count);
		batch->items = repalloc(batch->items, batch->capacity * sizeof(Received));
	}
	for (int i = 0; i < count; i++)
		batch->items[batch->count++] =
			(Received){&messages[i], take->group ? *take->group : (pg_uuid_t){{0}}};
}

static bool
ends_dialog(const Message *message)
{
	return message->sequence == SEQUENCE_ERROR || message_has_type(message, END_DIALOG_TYPE);
}

/* An earlier call may have ended the dialog or dropped the service (END-1, DDL-2). */
static bool
is_still_wanted(const Batch *batch, const Message *message)
{
	pg_uuid_t handle = message->envelope->stream;
	Endpoint endpoint;

	if (catalog_by_id(TABLE_SERVICE, message->envelope->service_id) == NULL)
		return false;
	return message_is_post(message) || batch->endings == dialogs_ended ||
		   (endpoint_fetch(&handle, &endpoint) && endpoint.phase == PHASE_OPEN);
}

static bool
is_for_routine(const Batch *batch, const Message *message)
{
	return batch->request.take.queue->system_messages || !ends_dialog(message);
}

static Datum
argument_for(const Batch *batch, const Received *item)
{
	retain_received(batch->request.take.queue, item->message, 1);
	return message_datum(batch->descriptor, item->message,
						 LANE_IS_UNKEYED(item->message->envelope->lane) ? NULL : &item->group);
}

static void
call(Batch *batch, Datum argument)
{
	LOCAL_FCINFO(fcinfo, 1);

	InitFunctionCallInfoData(*fcinfo, &batch->function, 1, InvalidOid, NULL, NULL);
	fcinfo->args[0] = (NullableDatum){argument, false};
	CommandCounterIncrement();
	PushActiveSnapshot(GetTransactionSnapshot());
	worker_start_timeout();
	FunctionCallInvoke(fcinfo);
	worker_stop_timeout();
	PopActiveSnapshot();
}

static void
end_if_last(const Batch *batch, const Message *message)
{
	pg_uuid_t handle = message->envelope->stream;
	const Queue *queue = batch->request.take.queue;
	int32 code;
	char *description;
	Side side;

	if (!ends_dialog(message))
		return;
	if (!queue->system_messages && message->sequence == SEQUENCE_ERROR &&
		error_body_parse(message->body, &code, &description))
		activation_error_add(queue, ERRCODE_BROKER_DIALOG_ERROR,
							 psprintf("the dialog ended with error %d: %s", code, description),
							 psprintf("conversation %s", id_to_string(&handle)), &message->id);
	buffer_flush();
	if (side_find(&handle, RowExclusiveLock, &side) && side.endpoint.phase == PHASE_OPEN)
		dialog_end(&side, 0, NULL);
}

static void
blame(Handling *handling, const Message *message)
{
	handling->has_culprit = true;
	handling->culprit = message->id;
	handling->culprit_position = message->position;
}

static void
put_back(const Batch *batch, int from)
{
	for (int i = from; i < batch->count; i++)
	{
		const Message *message = batch->items[i].message;
		const Service *service;
		const Queue *queue =
			service_lock(message->envelope->service_id, RowExclusiveLock, &service);

		if (queue == NULL || !is_still_wanted(batch, message))
			continue;
		unconstify(Envelope *, message->envelope)->storage = queue->storage;
		rows_write(message, 1, 1, true);
	}
}

static void
call_for_each(Batch *batch, Handling *handling)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker handler", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	TimestampTz start = GetCurrentTimestamp();
	int64 elapsed = 0;
	int done = 0;

	while (done < batch->count && elapsed < TRANSACTION_MICROSECONDS)
	{
		const Received *item = &batch->items[done++];

		if (!is_still_wanted(batch, item->message))
			continue;
		blame(handling, item->message);
		if (is_for_routine(batch, item->message))
			call(batch, argument_for(batch, item));
		end_if_last(batch, item->message);
		MemoryContextReset(scratch);
		elapsed = GetCurrentTimestamp() - start;
	}
	MemoryContextSwitchTo(caller);
	handling->has_culprit = batch->count == 1;
	put_back(batch, done);

	/* Half of what would fit, so that writing back stays rare. */
	int64 fitting = (int64) done * TRANSACTION_MICROSECONDS / 2 / Max(elapsed, 1);

	handling->limit = (int) Max(1, Min(fitting, (int64) handling->limit * BATCH_GROWTH));
}

static void
call_for_all(Batch *batch, Handling *handling)
{
	Datum *elements = palloc(batch->count * sizeof(Datum));
	int count = 0;

	for (int i = 0; i < batch->count; i++)
		if (is_for_routine(batch, batch->items[i].message))
			elements[count++] = argument_for(batch, &batch->items[i]);
	if (batch->count == 1)
		blame(handling, batch->items[0].message);
	if (count > 0)
		call(batch, PointerGetDatum(construct_array(elements, count, batch->descriptor->tdtypeid,
													-1, false, TYPALIGN_DOUBLE)));
	for (int i = 0; i < batch->count; i++)
		end_if_last(batch, batch->items[i].message);
}

/*
 * A message that takes the whole server down leaves no note.  So after a crash,
 * a batch's worth of messages each have a failure committed before their call.
 */
static void
charge_ahead(const Queue *queue, Message *message, Handling *handling)
{
	bool is_poison = message->attempts >= queue->max_attempts;
	Note note = failure_judge(queue, true, message->attempts + 1, false);

	suspicion_lessen(queue, 1);
	note.position = message->position;
	note.lane = message->envelope->lane;

	if (message->attempts > 0)
		activation_error_add(queue, ERRCODE_CRASH_SHUTDOWN,
							 "the server crashed, perhaps while this message was handled", NULL,
							 &message->id);

	/* Its last charge came true, and nobody lived to apply the policy. */
	if (is_poison && queue->on_poison == POISON_DEAD_LETTER)
	{
		note.attempts--;
		note.is_dead = true;
	}
	else if (is_poison && queue->on_poison == POISON_DISABLE &&
			 message->attempts % queue->max_attempts == 0)
		poison_disable(queue);
	else
	{
		handling->suspect = note.position;
		handling->suspect_lane = note.lane;
	}
	rows_write(message, 1, 1, true);
	poison_record(queue, &note, "The server crashed each time that it was handled.");
}

static bool
take_suspect(Batch *batch, Handling *handling)
{
	Take *take = &batch->request.take;
	Obstacle obstacle = {0};
	pg_uuid_t group;
	Cursor row;

	take->charged_ahead = handling->suspect;
	handling->suspect = 0;
	take_begin(take);
	if (storage_find_row(&row, take->queue->storage, handling->suspect_lane, take->charged_ahead) &&
		claim_row(take->queue, &row, &group) == CLAIM_LOCKED)
	{
		take->group = row.nulls[ROW_STREAM] ? NULL : &group;
		take_row(take, &row, &obstacle);
	}
	cursor_close(&row);
	return batch->count > 0;
}

/* The queue is locked.  Returns whether there was anything to do. */
bool
handler_run(const Queue *queue, const Routine *routine, Handling *handling, TimestampTz *next_due)
{
	bool is_second_step = handling->suspect != 0;
	bool is_first_step = !is_second_step && is_under_suspicion(queue);
	int batch_size = queue->batch_size ? queue->batch_size : 1000;
	int top = is_first_step || is_second_step		? 1
			  : routine->style == ROUTINE_PER_BATCH ? batch_size
													: Min(handling->limit, batch_size);

	/* That takes more groups for as many messages, which would keep them from other readers. */
	bool mixes_groups = routine->style != ROUTINE_PER_BATCH && queue->max_readers == 1;
	Batch batch = {.request = {.take = {.queue = queue,
										.top = top,
										.by_handler = true,
										.mixes_groups = mixes_groups,
										.max_bytes = BATCH_BYTES,
										.deliver = collect},
							   .max_groups = PG_INT64_MAX,
							   .locking = GROUP_TRY},
				   .items = palloc(0),
				   .endings = dialogs_ended};

	handling->limit = top;
	if (is_second_step ? !take_suspect(&batch, handling) : !dequeue(&batch.request))
	{
		*next_due = batch.request.next_due;
		return is_second_step;
	}
	if (is_first_step)
	{
		charge_ahead(queue, batch.items[0].message, handling);
		return true;
	}

	pgstat_report_activity(STATE_RUNNING, queue->activation);
	fmgr_info(routine->oid, &batch.function);
	batch.descriptor = message_descriptor();
	if (routine->style == ROUTINE_PER_BATCH)
		call_for_all(&batch, handling);
	else
		call_for_each(&batch, handling);
	return true;
}
