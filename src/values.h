/*
 * values.h
 *	  Texts, text arrays and times.
 */
#ifndef BROKER_VALUES_H
#define BROKER_VALUES_H

#include "nodes/pg_list.h"

#include "compat.h"

#define NEVER DT_NOEND

extern List *text_array_to_list(Datum array);
extern Datum list_to_text_array(const List *strings);
extern bool list_has_string(const List *strings, const char *string);
extern int64 interval_microseconds(Datum interval);
extern long milliseconds_until(TimestampTz time);

/* Compares bytes.  NULL equals only NULL. */
static inline bool
text_equal(const text *a, const text *b)
{
	return a == b || (a != NULL && b != NULL && VARSIZE_ANY_EXHDR(a) == VARSIZE_ANY_EXHDR(b) &&
					  memcmp(VARDATA_ANY(a), VARDATA_ANY(b), VARSIZE_ANY_EXHDR(a)) == 0);
}

#endif
