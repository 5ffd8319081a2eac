/*
 * dead_letter.c
 *	  Giving messages up, and getting them back.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "arguments.h"
#include "messaging/dequeue.h"
#include "store/buffer.h"
#include "store/transaction.h"

enum
{
	LETTER_QUEUE,
	LETTER_ORDER,
	LETTER_MESSAGE_ID,
	LETTER_REASON,
	LETTER_MESSAGE
};

/* What the far side is told when a dialog's message is given up on */
#define DEAD_LETTER_ERROR_CODE 50000

typedef struct Burial
{
	const Queue *queue;
	const pg_uuid_t *group;
	const char *reason;
} Burial;

void
dead_letter_add(const Queue *queue, const Message *message, const pg_uuid_t *group,
				const char *reason)
{
	Row row;

	row_set(&row, LETTER_QUEUE, Int32GetDatum(queue->id), true);
	row_set(&row, LETTER_ORDER, Int64GetDatum(message->position), true);
	row_set_pointer(&row, LETTER_MESSAGE_ID, &message->id);
	row_set_pointer(&row, LETTER_REASON, cstring_to_text(reason));
	row_set(&row, LETTER_MESSAGE, message_datum(message_descriptor(), message, group), true);
	row_insert(TABLE_DEAD_LETTER, &row);
}

static bool
bury_row(Cursor *row, void *argument)
{
	const Burial *burial = argument;
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker dead letters", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	int count = 0;
	const Message *messages = row_remove(row, &count);

	for (int i = 0; i < count; i++)
		if (!message_has_type(&messages[i], END_DIALOG_TYPE))
			dead_letter_add(burial->queue, &messages[i], burial->group, burial->reason);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return true;
}

/* Ends a dialog, whose group is locked, and keeps its unread messages. */
void
dead_letter_dialog(const Queue *queue, const pg_uuid_t *handle, const char *reason)
{
	Side side;

	buffer_flush();
	if (!side_find(handle, RowExclusiveLock, &side))
		return;

	Burial burial = {queue, &side.endpoint.group, "An earlier message of its dialog failed."};

	stream_each_row(queue->storage, handle, bury_row, &burial);
	dialog_end(
		&side, DEAD_LETTER_ERROR_CODE,
		psprintf("Service \"%s\" gave up on a message. %s", side.service->named.name, reason));
}

static text *
column_text(const Row *message, MessageColumn column)
{
	return message->nulls[column] ? NULL : DatumGetTextP(message->values[column]);
}

/* A dialog has ended by now, so its messages come back as posts, keyed by its handle. */
static bool
enqueue_again(const Queue *queue, TupleDesc descriptor, Datum letter)
{
	HeapTupleHeader header = DatumGetHeapTupleHeader(letter);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
	Row old;

	heap_deform_tuple(&tuple, descriptor, old.values, old.nulls);

	const Service *service =
		old.nulls[MESSAGE_SERVICE]
			? NULL
			: catalog_by_name(TABLE_SERVICE, TextDatumGetCString(old.values[MESSAGE_SERVICE]));

	if (service == NULL || service->queue != queue->relation)
		return false;

	const bytea *body = column_text(&old, MESSAGE_BODY);
	Envelope envelope = {.storage = queue->storage,
						 .service_id = service->named.id,
						 .contract = column_text(&old, MESSAGE_CONTRACT),
						 .type = column_text(&old, MESSAGE_TYPE),
						 .key = column_text(&old, MESSAGE_KEY),
						 .tag = column_text(&old, MESSAGE_TAG),
						 .headers = column_text(&old, MESSAGE_HEADERS)};

	if (!old.nulls[MESSAGE_HANDLE])
		envelope.key = cstring_to_text(id_to_string(DatumGetUUIDP(old.values[MESSAGE_HANDLE])));
	if (envelope.key != NULL)
		envelope.stream = id_of_key(envelope.service_id, envelope.key);
	envelope.lane = LANE(DatumGetInt16(old.values[MESSAGE_PRIORITY]), envelope.key == NULL);
	enqueue(&envelope, body ? (Body){VARDATA(body), (int) VARSIZE(body) - VARHDRSZ} : NO_BODY,
			SEQUENCE_NONE)
		->id = *DatumGetUUIDP(old.values[MESSAGE_ID]);
	return true;
}

/* Puts one dead letter, or with NULL all, back in its queue.  Returns how many. */
int64
dead_letters_redrive(const Queue *queue, const pg_uuid_t *id)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker redrive", ALLOCSET_DEFAULT_SIZES);
	TupleDesc descriptor = message_descriptor();
	int64 count = 0;
	Cursor cursor;

	if (id != NULL)
		cursor_find(&cursor, TABLE_DEAD_LETTER, LETTER_MESSAGE_ID, PointerGetDatum(id));
	else
		cursor_find(&cursor, TABLE_DEAD_LETTER, LETTER_QUEUE, Int32GetDatum(queue->id));
	while (cursor_next(&cursor))
	{
		ItemPointer tid = &cursor.tuple->t_self;

		if (DatumGetInt32(cursor.values[LETTER_QUEUE]) != queue->id ||
			row_lock(TABLE_DEAD_LETTER, tid, LockTupleExclusive, false, NULL) != TM_Ok)
			continue;

		MemoryContext caller = MemoryContextSwitchTo(scratch);

		if (enqueue_again(queue, descriptor, cursor.values[LETTER_MESSAGE]))
			count += row_delete(TABLE_DEAD_LETTER, tid, true);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	cursor_close(&cursor);
	MemoryContextDelete(scratch);
	return count;
}
