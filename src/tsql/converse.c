/*
 * converse.c
 *	  SEND, RECEIVE and GET CONVERSATION GROUP, and WAITFOR around them.
 *
 * A script is one transaction, so nobody else sees what it has sent until it
 * ends.  Waiting in it for the answer could only run out of time.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/tuplestore.h"

#include "dialog/side.h"
#include "errors.h"
#include "store/endpoint.h"
#include "tsql/call.h"
#include "tsql/converse.h"
#include "tsql/evaluate.h"
#include "tsql/report.h"

#define WAIT_FOREVER (-1)
#define USECS_PER_MILLISECOND 1000

static void
remember_sent_on(Run *run, const void *handle)
{
	if (run->sent_on != NIL && memcmp(llast(run->sent_on), handle, UUID_LEN) == 0)
		return;

	MemoryContext scratch = MemoryContextSwitchTo(run->lasting);

	run->sent_on = lappend(run->sent_on, memcpy(palloc(UUID_LEN), handle, UUID_LEN));
	MemoryContextSwitchTo(scratch);
}

void
run_send(Run *run)
{
	Call call = call_begin_statement(run);
	const Term *several = run_argument(run, "conversations");
	ListCell *cell;

	call_invoke(&call);
	if (several == NULL)
		remember_sent_on(run, DatumGetPointer(call_get(&call, "conversation").value));
	else
		foreach (cell, several->operands)
			remember_sent_on(run, evaluate_required(run, lfirst(cell), DATA_UUID).data);
}

static bool
passes_filter(Run *run, const char *argument, const pg_uuid_t *id)
{
	const Term *filter = run_argument(run, argument);

	return filter == NULL ||
		   memcmp(evaluate_required(run, filter, DATA_UUID).data, id, UUID_LEN) == 0;
}

static void
refuse_to_wait_for_reply(Run *run, Oid queue)
{
	ListCell *cell;
	Side side;

	foreach (cell, run->sent_on)
	{
		CHECK_FOR_INTERRUPTS();
		if (side_find(lfirst(cell), RowExclusiveLock, &side) && side.queue->relation == queue &&
			endpoint_state(&side.endpoint) <= STATE_CO &&
			passes_filter(run, "conversation", &side.endpoint.handle) &&
			passes_filter(run, "conversation_group", &side.endpoint.group))
			script_error(run->script, run->statement->at, ERRCODE_BROKER_SCRIPT_AWAITS_ITSELF,
						 "cannot wait for a reply to this uncommitted script",
						 "Its messages and timers take effect when it commits. Wait in a second "
						 "call, after that.");
	}
}

static void
deliver_row(Run *run)
{
	ListCell *cell;

	if (run->statement->assignments == NIL)
		tuplestore_puttupleslot(run->result->setResult, run->row);
	foreach (cell, run->statement->assignments)
		run_assignment(run, lfirst(cell));
}

/* Variables keep the last row's values, or their old ones if there is no row. */
static bool
receive_rows(Call *call)
{
	Run *run = call->run;
	ReturnSetInfo rows = {.type = T_ReturnSetInfo,
						  .econtext = CreateStandaloneExprContext(),
						  .expectedDesc = run->result->setDesc,
						  .allowedModes = SFRM_Materialize};
	bool found = false;

	call->fcinfo->resultinfo = (Node *) &rows;
	call_invoke(call);
	call->fcinfo->resultinfo = NULL;
	run->row = MakeSingleTupleTableSlot(rows.setDesc, &TTSOpsMinimalTuple);
	while (tuplestore_gettupleslot(rows.setResult, true, false, run->row))
	{
		MemoryContext statement = MemoryContextSwitchTo(rows.econtext->ecxt_per_tuple_memory);

		CHECK_FOR_INTERRUPTS();
		deliver_row(run);
		MemoryContextSwitchTo(statement);
		ResetExprContext(rows.econtext);
		found = true;
	}
	ExecDropSingleTupleTableSlot(run->row);
	run->row = NULL;
	tuplestore_end(rows.setResult);
	FreeExprContext(rows.econtext, true);
	return found;
}

/* RCV-6, GET-1 */
void
run_receive(Run *run)
{
	Call call = call_begin_statement(run);
	bool returns_rows = call.fcinfo->flinfo->fn_retset;
	bool (*attempt)(Call *) = returns_rows ? receive_rows : call_invoke_and_assign;
	const Term *wait = run_argument(run, "wait");
	const Term *top = run_argument(run, "top");
	int64 milliseconds = wait == NULL ? 0 : evaluate_required(run, wait, DATA_INTEGER).integer;

	if (milliseconds < WAIT_FOREVER)
		script_error(run->script, wait->at, ERRCODE_INVALID_PARAMETER_VALUE,
					 "TIMEOUT cannot be less than -1", NULL);

	/* RCV-4 */
	if (returns_rows && top == NULL)
		call_set(&call, "top", (Datum) 0, true);

	/* Without a message at hand, the script may be waiting for itself. */
	if (milliseconds == 0 || run->sent_on != NIL)
	{
		if (attempt(&call) || milliseconds == 0)
			return;
		refuse_to_wait_for_reply(run, DatumGetObjectId(call_get(&call, "queue").value));
	}
	call_set(&call, "timeout", interval_datum(milliseconds * USECS_PER_MILLISECOND),
			 milliseconds == WAIT_FOREVER);
	attempt(&call);
}
