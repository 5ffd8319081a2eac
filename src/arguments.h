/*
 * arguments.h
 *	  Reading the arguments of SQL functions.
 */
#ifndef BROKER_ARGUMENTS_H
#define BROKER_ARGUMENTS_H

#include "fmgr.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "compat.h"

#define NEVER DT_NOEND

extern char *argument_name(Oid function, int argument);
extern Datum argument_required(FunctionCallInfo fcinfo, int argument);
extern const pg_uuid_t *argument_id_or_any(FunctionCallInfo fcinfo, int argument);
extern TimestampTz argument_deadline(FunctionCallInfo fcinfo, int argument, bool allow_zero);
extern int64 argument_limit(FunctionCallInfo fcinfo, int argument);
extern const pg_uuid_t *argument_real_id(FunctionCallInfo fcinfo, int argument);
extern Datum array_without_nulls(Datum array, const char *argument);
extern List *text_array_to_list(Datum array);
extern Datum list_to_text_array(const List *strings);
extern bool list_has_string(const List *strings, const char *string);
extern int64 interval_microseconds(Datum interval);
extern int64 interval_positive(Datum interval, const char *argument, bool allow_zero);

#define REQUIRED_STRING(n) TextDatumGetCString(argument_required(fcinfo, n))
#define REQUIRED_TEXT(n) DatumGetTextPP(argument_required(fcinfo, n))
#define REQUIRED_UUID(n) DatumGetUUIDP(argument_required(fcinfo, n))
#define REQUIRED_BOOL(n) DatumGetBool(argument_required(fcinfo, n))
#define REQUIRED_OID(n) DatumGetObjectId(argument_required(fcinfo, n))
#define OPTIONAL_UUID(n) (PG_ARGISNULL(n) ? NULL : PG_GETARG_UUID_P(n))
#define OPTIONAL_TEXT(n) (PG_ARGISNULL(n) ? NULL : PG_GETARG_TEXT_PP(n))

/* Compares bytes.  NULL equals only NULL. */
static inline bool
text_equal(const text *a, const text *b)
{
	return a == b || (a != NULL && b != NULL && VARSIZE_ANY_EXHDR(a) == VARSIZE_ANY_EXHDR(b) &&
					  memcmp(VARDATA_ANY(a), VARDATA_ANY(b), VARSIZE_ANY_EXHDR(a)) == 0);
}

#endif
