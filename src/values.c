/*
 * values.c
 *	  Text arrays as lists of strings, and intervals as microseconds.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "values.h"

List *
text_array_to_list(Datum array)
{
	Datum *elements;
	int count;
	List *strings = NIL;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &elements, NULL,
					  &count);
	for (int i = 0; i < count; i++)
		strings = lappend(strings, TextDatumGetCString(elements[i]));
	return strings;
}

Datum
list_to_text_array(const List *strings)
{
	Datum *elements = palloc(list_length(strings) * sizeof(Datum));

	for (int i = 0; i < list_length(strings); i++)
		elements[i] = CStringGetTextDatum(list_nth(strings, i));
	return PointerGetDatum(
		construct_array(elements, list_length(strings), TEXTOID, -1, false, TYPALIGN_INT));
}

bool
list_has_string(const List *strings, const char *string)
{
	ListCell *cell;

	foreach (cell, strings)
		if (strcmp(lfirst(cell), string) == 0)
			return true;
	return false;
}

/* Clamped to a thousand years, so that adding it to a timestamp cannot overflow. */
int64
interval_microseconds(Datum interval)
{
	const Interval *value = DatumGetIntervalP(interval);
	const double limit = 1000.0 * DAYS_PER_YEAR * USECS_PER_DAY;
	double days = (double) value->month * DAYS_PER_MONTH + value->day;
	double length = days * USECS_PER_DAY + (double) value->time;

	return (int64) Max(-limit, Min(limit, length));
}

long
milliseconds_until(TimestampTz time)
{
	return Min(TimestampDifferenceMilliseconds(GetCurrentTimestamp(), Min(time, END_TIMESTAMP)),
			   INT_MAX);
}
