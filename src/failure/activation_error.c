/*
 * activation_error.c
 *	  The record of failed activations and receives.  Each queue keeps its latest.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "body/error_body.h"
#include "errors.h"
#include "failure/activation_error.h"
#include "message/ids.h"
#include "table/cursor.h"
#include "table/write.h"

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
	ERROR_HINT,
	ERROR_DIALOG_CODE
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

static void
add(const Queue *queue, const ErrorData *error, const pg_uuid_t *message_id,
	TimestampTz occurred_at, int32 dialog_code)
{
	static int added;
	Row row;

	row_set(&row, ERROR_QUEUE, Int32GetDatum(queue->id), true);
	row_set(&row, ERROR_OCCURRED_AT, TimestampTzGetDatum(occurred_at), true);
	row_set(&row, ERROR_NONCE, Int64GetDatum(nonce_new()), true);
	row_set_pointer(&row, ERROR_SQLSTATE, cstring_to_text(unpack_sql_state(error->sqlerrcode)));
	row_set_pointer(&row, ERROR_MESSAGE, clipped(error->message));
	row_set_pointer(&row, ERROR_CONTEXT, clipped(error->context));
	row_set_pointer(&row, ERROR_MESSAGE_ID, message_id);
	row_set_pointer(&row, ERROR_DETAIL, clipped(error->detail));
	row_set_pointer(&row, ERROR_HINT, clipped(error->hint));
	row_set(&row, ERROR_DIALOG_CODE, Int32GetDatum(dialog_code), dialog_code != 0);
	row_insert(TABLE_ACTIVATION_ERROR, &row);

	/* At random, since one keeper's turns among its queues could miss a queue every time. */
	if (added++ == 0 || nonce_new() % ERRORS_BETWEEN_TRIMS == 0)
		trim(queue);
}

void
activation_error_add(const Queue *queue, const ErrorData *error, const pg_uuid_t *message_id)
{
	add(queue, error, message_id, GetCurrentTimestamp(), 0);
}

void
activation_error_add_at(const Queue *queue, const ErrorData *error, const pg_uuid_t *message_id,
						TimestampTz occurred_at)
{
	add(queue, error, message_id, occurred_at, 0);
}

/* For a dialog's Error that no routine will see. */
void
activation_error_add_dialog(const Queue *queue, const Message *message)
{
	ErrorData error = {.sqlerrcode = ERRCODE_BROKER_DIALOG_ERROR};
	char *description;
	int32 code;

	if (!error_body_parse(message->body, &code, &description))
		return;
	error.message = psprintf("the dialog ended with error %d: %s", code, description);
	error.context = psprintf("conversation %s", id_to_string(&message->envelope->stream));
	add(queue, &error, &message->id, GetCurrentTimestamp(), code);
}
