/*
 * call.h
 *	  Calling broker's SQL functions by name, with named arguments.
 */
#ifndef BROKER_TSQL_CALL_H
#define BROKER_TSQL_CALL_H

#include "tsql/run.h"

typedef struct Call
{
	Run *run;
	struct Function *function;
	FunctionCallInfo fcinfo;
} Call;

extern void call_set(Call *call, const char *argument, Datum value, bool is_null);
extern NullableDatum call_get(const Call *call, const char *argument);
extern Datum interval_datum(int64 microseconds);
extern Call call_begin_statement(Run *run);
extern Datum call_invoke(Call *call);
extern bool call_invoke_and_assign(Call *call);

#endif
