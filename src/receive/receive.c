/*
 * receive.c
 *	  RECEIVE, GET CONVERSATION GROUP, and waiting for either (RCV-6).
 */
#include "postgres.h"

#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "arguments.h"
#include "catalog/access.h"
#include "catalog/queue.h"
#include "client.h"
#include "dialog/retention.h"
#include "message/output.h"
#include "receive/dequeue.h"
#include "receive/own_loop.h"
#include "shmem/monitor.h"
#include "store/receipt.h"
#include "store/touch.h"
#include "values.h"

/* A try that takes this long may have waited for a lock, which its client need not outlive. */
#define LONG_TRY_MICROSECONDS 1000

typedef struct Receive
{
	Dequeue request;
	ReturnSetInfo *result;
} Receive;

/* For a sleep, the monitor's count is read before the definition that it will rely on. */
static const Queue *
open_queue(Oid relation, uint64 *changes)
{
	const Queue *queue = queue_lock(relation, RowExclusiveLock);

	if (changes != NULL)
	{
		*changes = monitor_changes(queue->storage);
		AcceptInvalidationMessages();
		queue = queue_require(relation);
	}
	queue_check_privilege(queue, GetUserId(), ACL_DELETE);
	return queue;
}

/* Gives the messages back, at no cost to them, if there is nobody left to have them. */
static void
check_client(TimestampTz since)
{
	if (GetCurrentTimestamp() - since < LONG_TRY_MICROSECONDS || !client_has_gone())
		return;
	receipts_set_cause(CAUSE_NONE);
	CHECK_FOR_INTERRUPTS();
}

/* Tries until it finds something or the time is up.  A deadline of 0 means only once. */
static bool
dequeue_until(Dequeue *request, Oid relation, TimestampTz deadline)
{
	bool is_filtered = request->conversation != NULL || request->group != NULL;
	bool wants_any = request->take.top > 0 && request->max_groups > 0;
	MemoryContext scratch = NULL;
	MemoryContext caller = CurrentMemoryContext;
	Oid slept_on = InvalidOid;
	bool found = false;

	/* A wait without end goes to the lock manager, where a deadlock can be seen (LCK-3). */
	request->may_wait = deadline != 0;
	request->locking = is_filtered && (deadline == 0 || deadline == NEVER) ? GROUP_WAIT : GROUP_TRY;
	for (;;)
	{
		TimestampTz start = GetCurrentTimestamp();
		uint64 changes = 0;
		const Queue *queue = open_queue(relation, request->may_wait ? &changes : NULL);

		if (!is_filtered && own_loop_must_end(queue->storage, false))
			break;
		request->take.queue = queue;
		found = dequeue(request);
		if (found)
			check_client(start);
		else if (!is_filtered && wants_any)
			own_loop_note_empty();
		if (found || request->take.has_had_enough || !wants_any || deadline == 0 ||
			deadline <= GetCurrentTimestamp() ||
			(!is_filtered && own_loop_must_end(queue->storage, true)))
			break;

		/* DDL must not wait for a receive that has nothing (RCV-7). */
		if (!request->has_written)
			UnlockRelationOid(queue->storage, RowExclusiveLock);

		/* If it is woken for a message and then fails, its abort wakes another. */
		slept_on = transaction_touch(queue->storage)->storage;
		monitor_sleep(queue->storage, changes,
					  !is_filtered && !request->groups_only && !IsolationUsesXactSnapshot(),
					  Min(deadline, request->next_due), WAIT_MESSAGE);

		if (scratch == NULL)
			scratch = AllocSetContextCreate(caller, "broker wait", ALLOCSET_DEFAULT_SIZES);
		MemoryContextReset(scratch);
		MemoryContextSwitchTo(scratch);
	}
	if (!found && !is_filtered && OidIsValid(slept_on))
		monitor_give_up(slept_on);
	MemoryContextSwitchTo(caller);
	return found;
}

/* A body beyond work_mem would go to a file, only to be read back whole. */
static void
make_room_for(ReturnSetInfo *result, const bytea *body)
{
	int kilobytes = body ? (int) (VARSIZE_ANY(body) / 1024) : 0;

	if (kilobytes < work_mem / 2 || tuplestore_tuple_count(result->setResult) > 0)
		return;

	MemoryContext caller = MemoryContextSwitchTo(result->econtext->ecxt_per_query_memory);

	tuplestore_end(result->setResult);
	result->setResult = tuplestore_begin_heap(result->allowedModes & SFRM_Materialize_Random, false,
											  Min(work_mem, MAX_KILOBYTES - kilobytes) + kilobytes);
	MemoryContextSwitchTo(caller);
}

static void
store_messages(Take *take, Message *messages, int count)
{
	const Receive *receive = (Receive *) take;
	ReturnSetInfo *result = receive->result;
	Output output;

	if (take->lease == 0)
		retain_received(take->queue, messages, count);
	make_room_for(result, messages[0].body_value);
	output_begin_row(&output, messages, take->group);
	for (int i = 0; i < count; i++)
	{
		output_message(&output, &messages[i]);
		tuplestore_putvalues(result->setResult, result->setDesc, output.values, output.nulls);
	}
}

static Datum
return_messages(FunctionCallInfo fcinfo, Receive *receive, TimestampTz deadline)
{
	Take *take = &receive->request.take;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	receive->result = (ReturnSetInfo *) fcinfo->resultinfo;
	take->deliver = store_messages;
	take->row_context =
		AllocSetContextCreate(CurrentMemoryContext, "broker row", ALLOCSET_DEFAULT_SIZES);
	dequeue_until(&receive->request, REQUIRED_OID(0), deadline);
	MemoryContextDelete(take->row_context);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(broker_receive);
Datum
broker_receive(PG_FUNCTION_ARGS)
{
	broker_enter(true);

	Receive receive = {.request = {.take = {.top = argument_limit(fcinfo, 1)},
								   .conversation = argument_id_or_any(fcinfo, 3),
								   .group = argument_id_or_any(fcinfo, 4),
								   .max_groups = argument_limit(fcinfo, 5)}};

	if (receive.request.conversation != NULL && receive.request.group != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot give both \"conversation\" and \"conversation_group\""));
	return return_messages(fcinfo, &receive, argument_deadline(fcinfo, 2, true));
}

PG_FUNCTION_INFO_V1(broker_lease);
Datum
broker_lease(PG_FUNCTION_ARGS)
{
	broker_enter(true);

	Receive receive = {.request = {.take = {.top = argument_limit(fcinfo, 2),
											.lease = interval_positive(argument_required(fcinfo, 1),
																	   "duration", false)},
								   .max_groups = argument_limit(fcinfo, 4)}};

	return return_messages(fcinfo, &receive, argument_deadline(fcinfo, 3, true));
}

/* GET-1 */
PG_FUNCTION_INFO_V1(broker_get_conversation_group);
Datum
broker_get_conversation_group(PG_FUNCTION_ARGS)
{
	Dequeue request = {
		.take = {.top = 1, .only_looks = true}, .max_groups = 1, .groups_only = true};

	broker_enter(true);
	if (!dequeue_until(&request, REQUIRED_OID(0), argument_deadline(fcinfo, 1, true)))
		PG_RETURN_NULL();
	PG_RETURN_UUID_P(memcpy(palloc(UUID_LEN), &request.last_group, UUID_LEN));
}

/* Each look at the queue is a transaction, which has ended before the sleep begins. */
static bool
wait_for_work(Oid relation, TimestampTz deadline)
{
	for (;;)
	{
		TimestampTz next_due;

		PushActiveSnapshot(GetTransactionSnapshot());

		uint64 changes;
		const Queue *queue = open_queue(relation, &changes);
		Oid storage = queue->storage;
		MemoryContext caller = MemoryContextSwitchTo(CurTransactionContext);
		bool found = queue_has_work(queue, &next_due);

		MemoryContextSwitchTo(caller);
		PopActiveSnapshot();
		SPI_commit();
		InvalidateCatalogSnapshot();
		if (found || deadline == 0 || deadline <= GetCurrentTimestamp() ||
			own_loop_must_end(storage, true))
			return found;

		/* It does not count as a taker: its caller may never receive. */
		monitor_sleep(storage, changes, false, Min(deadline, next_due), WAIT_MESSAGE);
	}
}

PG_FUNCTION_INFO_V1(broker_wait);
Datum
broker_wait(PG_FUNCTION_ARGS)
{
	broker_enter(true);

	Oid relation = REQUIRED_OID(0);
	TimestampTz deadline = argument_deadline(fcinfo, 1, true);
	bool is_null = false;
	TupleDesc descriptor;

	if (fcinfo->context == NULL || castNode(CallContext, fcinfo->context)->atomic)
		ereport(ERROR, errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
				errmsg("broker.wait can be called only where a transaction may end"),
				errhint("Inside a transaction, use the timeout argument of broker.receive."));
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	SPI_commit();

	Datum ready = BoolGetDatum(wait_for_work(relation, deadline));

	SPI_finish();
	get_call_result_type(fcinfo, NULL, &descriptor);
	PG_RETURN_DATUM(
		HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(descriptor), &ready, &is_null)));
}
