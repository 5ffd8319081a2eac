/*
 * run.h
 *	  What the parts that run a parsed script share.
 *
 * Statements call broker's SQL functions through fmgr, as the caller, so they
 * have exactly those functions' checks and effects.
 */
#ifndef BROKER_TSQL_RUN_H
#define BROKER_TSQL_RUN_H

#include "executor/tuptable.h"
#include "fmgr.h"
#include "nodes/execnodes.h"

#include "tsql/tree.h"

typedef struct Run
{
	Script *script;
	const Statement *statement;
	ReturnSetInfo *result;
	MemoryContext lasting;
	MemoryContext scratch; /* current, and reset for each statement */
	int64 skips;
	List *functions;
	List *sent_on; /* the handles of conversations with an uncommitted message or timer */
	List *send_grants;
	TupleTableSlot *row; /* that RECEIVE is assigning from */
} Run;

typedef struct Call
{
	Run *run;
	struct Function *function;
	FunctionCallInfo fcinfo;
} Call;

/* body/functions.c */
extern Datum broker_as_text(PG_FUNCTION_ARGS);
extern Datum broker_as_xml(PG_FUNCTION_ARGS);

/* scalar.c */
extern Scalar scalar_cast(Run *run, Position at, Scalar value, DataType type);
extern Scalar scalar_add(Run *run, const Term *sum);
extern Scalar scalar_from_datum(Datum value, bool is_null, Oid type);

/* evaluate.c */
extern Scalar evaluate(Run *run, const Term *term);
extern Scalar evaluate_as(Run *run, const Term *term, DataKind kind);
extern Scalar evaluate_required(Run *run, const Term *term, DataKind kind);
extern void variable_store(Run *run, Variable *variable, Scalar value);
extern bool run_assignment(Run *run, const Assignment *assignment);

/* call.c */
extern void call_set(Call *call, const char *argument, Datum value, bool is_null);
extern NullableDatum call_get(const Call *call, const char *argument);
extern Call call_begin_statement(Run *run);
extern Datum call_invoke(Call *call);
extern bool call_invoke_and_assign(Call *call);
extern Datum interval_datum(int64 microseconds);

/* resolve.c */
extern char *resolve_fold(const char *name);
extern char *resolve_schema(const char *schema);
extern char *resolve_object(const DottedName *name);
extern bool resolve_can_exist(const DottedName *name);
extern Oid resolve_relation(const DottedName *name);
extern Oid resolve_queue(const DottedName *name);
extern char *resolve_role(const char *name);
extern bool is_current_database(Run *run, const Term *instance);
extern List *query_strings(const char *query, const char *parameter);

/* define.c */
extern void run_define_collection(Run *run);
extern void run_alter_queue(Run *run);
extern void run_alter_service(Run *run);
extern void run_create_notification(Run *run);
extern void run_drop_notification(Run *run);

/* converse.c */
extern void run_send(Run *run);
extern void run_receive(Run *run);

/* grant.c */
extern void run_grant(Run *run);
extern void check_send_grants(Run *run);

/* exists.c */
extern bool condition_holds(Run *run, const Term *condition);
extern Oid notification_queue(const char *name);

/* The term that the running statement gives for an argument, or NULL */
static inline const Term *
run_argument(const Run *run, const char *name)
{
	const Argument *argument = statement_argument(run->statement, name);

	return argument != NULL ? argument->value : NULL;
}

#endif
