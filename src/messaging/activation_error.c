/*
 * activation_error.c
 *	  The record of failed activations.  Each queue keeps its latest.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "arguments.h"
#include "messaging/poison.h"

#define ERRORS_KEPT 1000
#define ERRORS_BETWEEN_TRIMS 100
#define MAX_TEXT_BYTES 8000

enum
{
	ERROR_QUEUE,
	ERROR_OCCURRED_AT,
	ERROR_NONCE,
	ERROR_SQLSTATE,
	ERROR_MESSAGE,
	ERROR_CONTEXT,
	ERROR_MESSAGE_ID,
	ERROR_DETAIL,
	ERROR_HINT
};

static text *
clipped(const char *string)
{
	if (string == NULL)
		return NULL;
	return cstring_to_text_with_len(string,
									pg_mbcliplen(string, (int) strlen(string), MAX_TEXT_BYTES));
}

static void
trim(const Queue *queue)
{
	Cursor cursor;

	cursor_find(&cursor, TABLE_ACTIVATION_ERROR, ERROR_QUEUE, Int32GetDatum(queue->id));
	cursor.direction = BackwardScanDirection;
	for (int seen = 0; cursor_next(&cursor); seen++)
		if (seen >= ERRORS_KEPT)
			row_delete(TABLE_ACTIVATION_ERROR, &cursor.tuple->t_self, false);
	cursor_close(&cursor);
}

void
activation_error_add(const Queue *queue, int sqlstate, const char *message, const char *context,
					 const pg_uuid_t *message_id)
{
	static int added;
	Row row;

	row_set(&row, ERROR_QUEUE, Int32GetDatum(queue->id), true);
	row_set(&row, ERROR_OCCURRED_AT, TimestampTzGetDatum(GetCurrentTimestamp()), true);
	row_set(&row, ERROR_NONCE, Int64GetDatum(nonce_new()), true);
	row_set_pointer(&row, ERROR_SQLSTATE, cstring_to_text(unpack_sql_state(sqlstate)));
	row_set_pointer(&row, ERROR_MESSAGE, clipped(message));
	row_set_pointer(&row, ERROR_CONTEXT, clipped(context));
	row_set_pointer(&row, ERROR_MESSAGE_ID, message_id);
	row_set_pointer(&row, ERROR_DETAIL, NULL);
	row_set_pointer(&row, ERROR_HINT, NULL);
	row_insert(TABLE_ACTIVATION_ERROR, &row);
	if (added++ % ERRORS_BETWEEN_TRIMS == 0)
		trim(queue);
}

/* Counts a queue's errors of one kind for a message, and finds the time of the last. */
int
activation_errors_for(const Queue *queue, int sqlstate, const pg_uuid_t *message_id,
					  TimestampTz *last, bool remove)
{
	const text *wanted = cstring_to_text(unpack_sql_state(sqlstate));
	int count = 0;
	Cursor cursor;

	cursor_find(&cursor, TABLE_ACTIVATION_ERROR, ERROR_QUEUE, Int32GetDatum(queue->id));
	while (cursor_next(&cursor))
	{
		if (cursor.nulls[ERROR_MESSAGE_ID] ||
			!id_equal(DatumGetUUIDP(cursor.values[ERROR_MESSAGE_ID]), message_id) ||
			!text_equal(DatumGetTextPP(cursor.values[ERROR_SQLSTATE]), wanted))
			continue;
		count++;
		*last = DatumGetTimestampTz(cursor.values[ERROR_OCCURRED_AT]);
		if (remove)
			row_delete(TABLE_ACTIVATION_ERROR, &cursor.tuple->t_self, false);
	}
	cursor_close(&cursor);
	return count;
}
