/*
 * dead_letter.c
 *	  Giving messages up, and getting them back.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "arguments.h"
#include "messaging/chores.h"
#include "messaging/dequeue.h"
#include "messaging/output.h"
#include "messaging/poison.h"
#include "messaging/post.h"
#include "store/buffer.h"

enum
{
	LETTER_QUEUE,
	LETTER_ORDER,
	LETTER_MESSAGE_ID,
	LETTER_KEY_GROUP,
	LETTER_REASON,
	LETTER_MESSAGE,
	LETTER_HALF_POSTER
};

/* What the far side is told when a dialog's message is given up on */
#define DEAD_LETTER_ERROR_CODE 50000

static int32
id_of(const Queue *queue)
{
	return queue ? queue->id : 0;
}

/* A post that was for a topic, or for another database, has no queue but names its service. */
void
dead_letter_add_for(const Queue *queue, const text *service, const Message *message,
					const char *reason)
{
	pg_uuid_t group;
	Output output;
	Row row;

	output_begin_row(&output, message, message_group(message, &group));
	output_message(&output, message);
	if (service != NULL)
	{
		output.values[MESSAGE_SERVICE] = PointerGetDatum(service);
		output.nulls[MESSAGE_SERVICE] = false;
	}
	row_set(&row, LETTER_QUEUE, Int32GetDatum(id_of(queue)), true);
	row_set(&row, LETTER_ORDER, Int64GetDatum(message->position), true);
	row_set_pointer(&row, LETTER_MESSAGE_ID, &message->id);
	row_set_pointer(&row, LETTER_KEY_GROUP,
					message->envelope->key ? &message->envelope->stream : NULL);
	row_set_pointer(&row, LETTER_REASON, cstring_to_text(reason));
	row_set(&row, LETTER_MESSAGE,
			HeapTupleGetDatum(heap_form_tuple(message_descriptor(), output.values, output.nulls)),
			true);
	row_set_pointer(&row, LETTER_HALF_POSTER, NULL);
	row_insert(TABLE_DEAD_LETTER, &row);
}

void
dead_letter_add(const Queue *queue, const Message *message, const char *reason)
{
	dead_letter_add_for(queue, NULL, message, reason);
}

static bool
bury_row(Cursor *row, void *queue)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker dead letters", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	int count = 0;
	const Message *messages = row_remove(row, &count);

	for (int i = 0; i < count; i++)
		if (!message_has_type(&messages[i], END_DIALOG_TYPE))
			dead_letter_add(queue, &messages[i], "An earlier message of its dialog failed.");
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return true;
}

/*
 * For a message that has been removed.  Its dialog, whose group is locked, is
 * ended, and the unread messages follow it.  The reason may be NULL.
 */
void
dead_letter_give_up(const Queue *queue, const Message *message, const char *reason)
{
	pg_uuid_t handle = message->envelope->stream;
	pg_uuid_t leased = stream_in_band(handle, BAND_LEASED);
	Side side;

	if (reason == NULL)
		reason = psprintf("It failed %d times.", message->attempts);
	dead_letter_add(queue, message, reason);
	if (message_is_post(message))
		return;
	buffer_flush();
	if (!side_find(&handle, RowExclusiveLock, &side) || side.endpoint.phase != PHASE_OPEN)
		return;
	stream_each_row(queue->storage, &leased, bury_row, unconstify(Queue *, queue));
	stream_each_row(queue->storage, &handle, bury_row, unconstify(Queue *, queue));
	dialog_end(
		&side, DEAD_LETTER_ERROR_CODE,
		psprintf("Service \"%s\" gave up on a message. %s", side.service->named.name, reason));
}

static text *
column_text(const Row *message, MessageColumn column)
{
	return message->nulls[column] ? NULL : DatumGetTextP(message->values[column]);
}

/* False if its service has left the queue. */
static bool
enqueue_again(const Queue *queue, const Row *old)
{
	const text *name = column_text(old, MESSAGE_SERVICE);
	const Service *service = name ? catalog_by_name(TABLE_SERVICE, text_to_cstring(name)) : NULL;

	if (service == NULL || service->queue != queue->relation)
		return false;

	Envelope envelope = {.lane = LANE(DatumGetInt16(old->values[MESSAGE_PRIORITY]), false),
						 .service_id = service->named.id,
						 .contract = column_text(old, MESSAGE_CONTRACT),
						 .type = column_text(old, MESSAGE_TYPE),
						 .key = column_text(old, MESSAGE_KEY),
						 .tag = column_text(old, MESSAGE_TAG),
						 .headers = column_text(old, MESSAGE_HEADERS)};
	Message message = {.envelope = &envelope,
					   .body = body_from_bytes(column_text(old, MESSAGE_BODY)),
					   .id = *DatumGetUUIDP(old->values[MESSAGE_ID]),
					   .sequence = old->nulls[MESSAGE_HANDLE] ? SEQUENCE_NONE : 0};

	if (!old->nulls[MESSAGE_HANDLE])
		envelope.stream = *DatumGetUUIDP(old->values[MESSAGE_HANDLE]);
	enqueue_as_post(&message, queue);
	return true;
}

/* False if the caller cannot post to its service. */
static bool
post_again(const Row *old)
{
	Post post = {.service = column_text(old, MESSAGE_SERVICE),
				 .type = column_text(old, MESSAGE_TYPE),
				 .role = GetUserId(),
				 .key = column_text(old, MESSAGE_KEY),
				 .tag = column_text(old, MESSAGE_TAG),
				 .headers = column_text(old, MESSAGE_HEADERS),
				 .priority = DatumGetInt16(old->values[MESSAGE_PRIORITY])};
	const List *exits;

	return (target_is_remote(&post, &exits) ||
			catalog_by_name(TABLE_SERVICE, text_to_cstring(post.service))) &&
		   may_post(post.service, post.role) &&
		   post_one(&post, body_from_bytes(column_text(old, MESSAGE_BODY)),
					&(PostId){true, *DatumGetUUIDP(old->values[MESSAGE_ID])});
}

static void
open_letters(Cursor *cursor, const Queue *queue, const pg_uuid_t *id, const pg_uuid_t *group)
{
	if (id != NULL)
		cursor_find(cursor, TABLE_DEAD_LETTER, LETTER_MESSAGE_ID, PointerGetDatum(id));
	else if (group != NULL)
		cursor_find(cursor, TABLE_DEAD_LETTER, LETTER_KEY_GROUP, PointerGetDatum(group));
	else
		cursor_find(cursor, TABLE_DEAD_LETTER, LETTER_QUEUE, Int32GetDatum(id_of(queue)));
}

/* By id, or else by a key's group, or else all. */
void
dead_letters_find(const Queue *queue, const pg_uuid_t *id, const pg_uuid_t *group,
				  void (*found)(Datum message, void *argument), void *argument)
{
	Cursor cursor;

	open_letters(&cursor, queue, id, group);
	while (cursor_next(&cursor))
		if (DatumGetInt32(cursor.values[LETTER_QUEUE]) == id_of(queue))
			found(cursor.values[LETTER_MESSAGE], argument);
	cursor_close(&cursor);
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

	open_letters(&cursor, queue, id, NULL);
	while (cursor_next(&cursor))
	{
		ItemPointer tid = &cursor.tuple->t_self;

		if (DatumGetInt32(cursor.values[LETTER_QUEUE]) != id_of(queue) ||
			row_lock(TABLE_DEAD_LETTER, tid, LockTupleExclusive, false) != TM_Ok)
			continue;

		MemoryContext caller = MemoryContextSwitchTo(scratch);
		Row old;

		message_deform(descriptor, cursor.values[LETTER_MESSAGE], &old);
		if (queue ? enqueue_again(queue, &old) : post_again(&old))
			count += row_delete(TABLE_DEAD_LETTER, tid, true);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	cursor_close(&cursor);
	MemoryContextDelete(scratch);
	return count;
}

bool
dead_letter_discard(const Queue *queue, const pg_uuid_t *id)
{
	bool found = false;
	Cursor cursor;

	open_letters(&cursor, queue, id, NULL);
	while (cursor_next(&cursor))
		if (DatumGetInt32(cursor.values[LETTER_QUEUE]) == id_of(queue))
			found |= row_delete(TABLE_DEAD_LETTER, &cursor.tuple->t_self, true);
	cursor_close(&cursor);
	return found;
}
