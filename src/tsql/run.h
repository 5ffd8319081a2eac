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
#include "nodes/execnodes.h"

#include "tsql/build.h"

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

/* The term that the running statement gives for an argument, or NULL */
static inline const Term *
run_argument(const Run *run, const char *name)
{
	const Argument *argument = statement_argument(run->statement, name);

	return argument != NULL ? argument->value : NULL;
}

#endif
