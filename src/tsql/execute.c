/*
 * execute.c
 *	  broker.execute: parse a whole script, and then run its statements in order.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "commands/dbcommands.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "arguments.h"
#include "body/functions.h"
#include "catalog/access.h"
#include "ddl/instance.h"
#include "errors.h"
#include "tsql/broker_options.h"
#include "tsql/call.h"
#include "tsql/converse.h"
#include "tsql/define.h"
#include "tsql/evaluate.h"
#include "tsql/exists.h"
#include "tsql/grant.h"
#include "tsql/report.h"
#include "tsql/script.h"

static void
run_report_skip(Run *run, const char *description)
{
	run->skips++;
	ereport(NOTICE, errcode(ERRCODE_BROKER_SCRIPT_SKIPPED),
			errmsg("skipping %s at line %d", description, run->statement->at.line));
}

static void
lose_variables(Run *run, const Statement *statement)
{
	for (int i = statement->first_assigned; i < statement->end_assigned; i++)
		((Variable *) list_nth(run->script->assigned, i))->lost_at_line = statement->at.line;
}

static void
run_set(Run *run, const Statement *statement)
{
	ListCell *cell;

	foreach (cell, statement->assignments)
	{
		const Assignment *assignment = lfirst(cell);

		if (!run_assignment(run, assignment))
			run_report_skip(run, psprintf("the assignment to %s", assignment->variable->name));
	}
}

static void
run_print(Run *run, const Statement *statement)
{
	Scalar text = evaluate_as(run, statement->term, DATA_STRING);

	ereport(NOTICE, errmsg_internal("%s", text.kind == SCALAR_NULL ? "" : text.data));
}

/* Another name stands for this database too, but not where a mistake would cost dialogs. */
static void
check_database_name(Run *run)
{
	const Statement *statement = run->statement;

	if (statement->database == NULL || !database_function_ends_dialogs(statement->function))
		return;

	const char *own = get_database_name(MyDatabaseId);

	if (pg_strcasecmp(statement->database, own) != 0 && instance_lock_out_dialogs())
		script_error(run->script, statement->at, ERRCODE_BROKER_SCRIPT_SECOND_DATABASE,
					 psprintf("cannot end the dialogs of database \"%s\" in the name of \"%s\"",
							  own, statement->database),
					 "Connect to the database that the script names. If it means this one, "
					 "write ALTER DATABASE CURRENT.");
}

static void
run_call(Run *run)
{
	check_database_name(run);

	Call call = call_begin_statement(run);

	call_invoke_and_assign(&call);
}

static void
run_simple(Run *run, const Statement *statement)
{
	switch (statement->kind)
	{
		case STATEMENT_SKIP:
			lose_variables(run, statement);
			break;
		case STATEMENT_ABORT:
			script_error(run->script, statement->at, ERRCODE_BROKER_SCRIPT_REFUSED,
						 psprintf("script stops itself with %s", statement->skipped), NULL);
		case STATEMENT_SET:
			run_set(run, statement);
			break;
		case STATEMENT_PRINT:
			run_print(run, statement);
			break;
		case STATEMENT_DEFINE_COLLECTION:
			run_define_collection(run);
			break;
		case STATEMENT_ALTER_QUEUE:
			run_alter_queue(run);
			break;
		case STATEMENT_ALTER_SERVICE:
			run_alter_service(run);
			break;
		case STATEMENT_CREATE_NOTIFICATION:
			run_create_notification(run);
			break;
		case STATEMENT_DROP_NOTIFICATION:
			run_drop_notification(run);
			break;
		case STATEMENT_SEND:
			run_send(run);
			break;
		case STATEMENT_RECEIVE:
			run_receive(run);
			break;
		case STATEMENT_GRANT:
			run_grant(run);
			break;
		default:
			run_call(run);
	}
}

static bool run_statement(Run *run, const Statement *statement);

/* This and run_statement return false once RETURN has ended the batch. */
static bool
run_statements(Run *run, const List *statements)
{
	ListCell *cell;

	foreach (cell, statements)
		if (!run_statement(run, lfirst(cell)))
			return false;
	return true;
}

static bool
run_statement(Run *run, const Statement *statement)
{
	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(run->scratch);
	run->statement = statement;
	if (statement->skipped != NULL && statement->kind != STATEMENT_ABORT)
		run_report_skip(run, statement->skipped);
	switch (statement->kind)
	{
		case STATEMENT_RETURN:
			return false;
		case STATEMENT_BATCH:
			for (int i = 0; i < statement->repeats && statement->body != NIL; i++)
				run_statements(run, statement->body);
			return true;
		case STATEMENT_BLOCK:
			return run_statements(run, statement->body);
		case STATEMENT_IF:
		{
			int branch = condition_holds(run, statement->term) ? 0 : 1;

			return branch == list_length(statement->body) ||
				   run_statement(run, list_nth(statement->body, branch));
		}
		default:
			run_simple(run, statement);
			return true;
	}
}

static void
add_position_to_report(void *argument)
{
	Run *run = argument;

	if (run->statement != NULL)
		errcontext("Transact-SQL statement at line %d, column %d", run->statement->at.line,
				   script_column(run->script, run->statement->at));
}

static void
execute(FunctionCallInfo fcinfo, Datum source, bool ddl_only)
{
	MemoryContext lasting =
		AllocSetContextCreate(CurrentMemoryContext, "broker script", ALLOCSET_DEFAULT_SIZES);
	MemoryContext scratch =
		AllocSetContextCreate(lasting, "broker statement", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(lasting);
	const text *script = DatumGetTextPP(source);
	Run run = {.script = script_parse(VARDATA_ANY(script), VARSIZE_ANY_EXHDR(script), ddl_only,
									  get_database_name(MyDatabaseId)),
			   .result = (ReturnSetInfo *) fcinfo->resultinfo,
			   .lasting = lasting,
			   .scratch = scratch};
	ErrorContextCallback context = {error_context_stack, add_position_to_report, &run};

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	MemoryContextSwitchTo(scratch);
	error_context_stack = &context;
	run_statements(&run, run.script->batches);
	check_send_grants(&run);
	error_context_stack = context.previous;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(lasting);

	if (run.skips > 0)
		ereport(WARNING, errcode(ERRCODE_BROKER_SCRIPT_SKIPPED),
				errmsg_plural("skipped %lld statement of the script",
							  "skipped %lld statements of the script", run.skips,
							  (long long) run.skips));
}

/* Does not fetch or decompress the value. */
static Datum
script_argument(FunctionCallInfo fcinfo)
{
	Datum script = argument_required(fcinfo, 0);
	Size length = toast_raw_datum_size(script) - VARHDRSZ;

	broker_enter(false);
	if (length > MAX_SCRIPT_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("script is too large"),
				errdetail("The script has %zu bytes; the limit is %d MB.", length,
						  MAX_SCRIPT_BYTES / (1024 * 1024)),
				errhint("Divide it at a GO."));
	return script;
}

PG_FUNCTION_INFO_V1(broker_execute);
Datum
broker_execute(PG_FUNCTION_ARGS)
{
	execute(fcinfo, script_argument(fcinfo), REQUIRED_BOOL(1));
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(broker_execute_bytes);
Datum
broker_execute_bytes(PG_FUNCTION_ARGS)
{
	execute(
		fcinfo,
		DirectFunctionCall2(broker_as_text, script_argument(fcinfo), argument_required(fcinfo, 1)),
		REQUIRED_BOOL(2));
	return (Datum) 0;
}
