/*
 * dead_letter.c
 *	  Giving messages up, and getting them back.
 *
 * A letter has no queue if its message was for a topic or for another database, or
 * is a dialog's that was never delivered (see unsent.c).  It names its service.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "arguments.h"
#include "messaging/chores.h"
#include "messaging/copies.h"
#include "messaging/dequeue.h"
#include "messaging/output.h"
#include "messaging/poison.h"
#include "messaging/post.h"
#include "store/buffer.h"

static int32
id_of(const Queue *queue)
{
	return queue ? queue->id : 0;
}

static void
add_letter(const Queue *queue, const text *service, const Message *message, const char *reason,
		   const Oid *half_poster)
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
	output.nulls[MESSAGE_SEQUENCE] |= message->sequence == SEQUENCE_NEXT;
	row_set(&row, LETTER_QUEUE, Int32GetDatum(id_of(queue)), true);
	row_set(&row, LETTER_ORDER, Int64GetDatum(message->position), true);
	row_set_pointer(&row, LETTER_MESSAGE_ID, &message->id);
	row_set_pointer(&row, LETTER_KEY_GROUP,
					message->envelope->key || !message_is_post(message) ? &message->envelope->stream
																		: NULL);
	row_set_pointer(&row, LETTER_REASON, cstring_to_text(reason));
	row_set(&row, LETTER_MESSAGE,
			HeapTupleGetDatum(heap_form_tuple(message_descriptor(), output.values, output.nulls)),
			true);
	row_set(&row, LETTER_HALF_POSTER, ObjectIdGetDatum(half_poster ? *half_poster : InvalidOid),
			half_poster != NULL);
	row_insert(TABLE_DEAD_LETTER, &row);
}

void
dead_letter_add_for(const Queue *queue, const text *service, const Message *message,
					const char *reason)
{
	add_letter(queue, service, message, reason, NULL);
}

/* It is still to be settled, so redrive leaves it alone. */
void
dead_letter_add_half(const Queue *queue, const text *service, const Message *message,
					 const char *reason, Oid poster)
{
	add_letter(queue, service, message, reason, &poster);
}

void
dead_letter_add(const Queue *queue, const Message *message, const char *reason)
{
	dead_letter_add_for(queue, NULL, message, reason);
}

typedef struct Burial
{
	const Queue *queue;
	const char *reason;
} Burial;

static bool
bury_row(Cursor *row, void *argument)
{
	const Burial *burial = argument;
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker dead letters", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	int count = 0;
	Message *messages = row_remove(row, &count);

	for (int i = 0; i < count; i++)
	{
		/* Otherwise its holder's late ack would end the lease that follows a redrive. */
		messages[i].attempts += ROW_BAND_OF(row) == BAND_LEASED;
		if (!message_is_system(&messages[i]))
			dead_letter_add(burial->queue, &messages[i], burial->reason);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return true;
}

/* For an endpoint's messages in the ready or the leased band.  Its group is locked. */
void
dead_letters_bury(const Side *side, Band band, const char *reason)
{
	pg_uuid_t stream = stream_in_band(side->endpoint.handle, band);

	stream_each_row(side->queue->storage, &stream, bury_row, &(Burial){side->queue, reason});
}

static void
note_found(Datum unused, void *found)
{
	*(bool *) found = true;
}

/* Whether a side was ended over a dead letter, and not because its application had done. */
bool
dead_letter_ended(const Queue *queue, const pg_uuid_t *handle)
{
	bool found = false;

	dead_letters_find(queue, NULL, handle, note_found, &found);
	return found;
}

/* For a side that has ended.  NULL if its application chose to, and so wants no more. */
const char *
forced_end_reason(const Queue *queue, const pg_uuid_t *handle)
{
	return dead_letter_ended(queue, handle)	  ? GIVEN_UP_REASON
		   : endpoint_has_fault_event(handle) ? FAULT_REASON
											  : NULL;
}

/*
 * Removes a row whose send was in flight when its side ended.  If broker ended that
 * side, or may have for its lifetime, nobody has asked for these messages to go.
 */
bool
stray_remove(Cursor *row, void *queue)
{
	pg_uuid_t handle = row_stream(row);
	Burial burial = {queue};
	Endpoint endpoint;

	if (endpoint_fetch(&handle, &endpoint) && endpoint_has_expired(&endpoint))
		burial.reason = LIFETIME_EXPIRED_REASON;
	else
		burial.reason = forced_end_reason(queue, &handle);
	if (burial.reason != NULL)
		return bury_row(row, &burial);
	row_remove(row, NULL);
	return true;
}

/*
 * For a message that has been removed.  Its dialog, whose group is locked, is
 * ended, and the unread and unsent messages follow it.  The reason may be NULL.
 */
void
dead_letter_give_up(const Queue *queue, const Message *message, const char *reason)
{
	pg_uuid_t handle = message->envelope->stream;
	Side side;

	if (reason == NULL)
		reason = psprintf("It failed %d times.", message_failures(message));
	dead_letter_add(queue, message, reason);
	if (message_is_post(message))
		return;
	buffer_flush();
	if (!side_find(&handle, RowExclusiveLock, &side) || side.endpoint.phase != PHASE_OPEN)
		return;

	const char *description =
		psprintf("Service \"%s\" gave up on a message. %s", side.service->named.name, reason);

	dead_letters_bury(&side, BAND_LEASED, GIVEN_UP_REASON);
	unsent_give_up(&side.endpoint, description);
	dialog_end(&side, DEAD_LETTER_ERROR_CODE, description);
}

static text *
column_text(const Row *message, MessageColumn column)
{
	return message->nulls[column] ? NULL : DatumGetTextP(message->values[column]);
}

/* False if its service is gone, or has moved to a queue that the caller may not post to. */
static bool
enqueue_again(const Queue *old_queue, const Row *old)
{
	const text *name = column_text(old, MESSAGE_SERVICE);
	const Service *service = name ? catalog_by_name(TABLE_SERVICE, text_to_cstring(name)) : NULL;
	const Queue *queue =
		service ? service_lock(service->named.id, RowExclusiveLock, &service) : NULL;

	if (queue == NULL ||
		(queue->id != old_queue->id && !queue_permits(queue, GetUserId(), ACL_INSERT)))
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
					   .sequence = old->nulls[MESSAGE_HANDLE] ? SEQUENCE_NONE : 0,
					   .attempts = DatumGetInt32(old->values[MESSAGE_ATTEMPTS])};

	if (!old->nulls[MESSAGE_HANDLE])
		envelope.stream = *DatumGetUUIDP(old->values[MESSAGE_HANDLE]);
	if (queue->id != old_queue->id && !admit_arrival(queue, service->named.id, &message.id))
		message.id = id_new();
	enqueue_as_post(&message, queue);
	return true;
}

/* Whether post_one would take it, and not raise. */
static bool
is_acceptable(const Post *post, Body body)
{
	const MessageType *type = catalog_by_name(TABLE_MESSAGE_TYPE, text_to_cstring(post->type));
	const Service *service = catalog_by_name(TABLE_SERVICE, text_to_cstring(post->service));
	const List *exits;
	bool is_remote = target_is_remote(post, &exits);

	if (type == NULL || (!is_remote && service == NULL))
		return false;
	if (!is_remote && !service->is_topic)
		return post_refusal(post, body) == NULL;
	return may_post(post->service, post->role) && body_fault(type, body) == NULL;
}

/* False if it would be refused again.  A dialog's message becomes a post keyed by the handle. */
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
	Body body = body_from_bytes(column_text(old, MESSAGE_BODY));
	PostId id = {true, *DatumGetUUIDP(old->values[MESSAGE_ID]), .is_from_elsewhere = true};

	if (!old->nulls[MESSAGE_HANDLE])
		post.key = cstring_to_text(id_to_string(DatumGetUUIDP(old->values[MESSAGE_HANDLE])));
	return is_acceptable(&post, body) && post_one(&post, body, &id);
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

/* Gives the columns of a half message that was given up on, and as their tid the letter's. */
bool
dead_letter_find_half(const pg_uuid_t *id, Row *message, Oid *poster)
{
	bool found = false;
	Cursor cursor;
	Row letter;

	open_letters(&cursor, NULL, id, NULL);
	while (!found && cursor_next(&cursor))
		found = !cursor.nulls[LETTER_HALF_POSTER];
	if (found)
	{
		cursor_copy_row(&cursor, &letter);
		message_deform(message_descriptor(), letter.values[LETTER_MESSAGE], message);
		message->tid = letter.tid;
		*poster = DatumGetObjectId(letter.values[LETTER_HALF_POSTER]);
	}
	cursor_close(&cursor);
	return found;
}

/* The sender has heard its Error.  A letter that is being redriven is left to that. */
void
dead_letters_forget_unsent(const pg_uuid_t *handle)
{
	Cursor cursor;

	open_letters(&cursor, NULL, NULL, handle);
	while (cursor_next(&cursor))
		if (DatumGetInt32(cursor.values[LETTER_QUEUE]) == id_of(NULL))
			row_delete(TABLE_DEAD_LETTER, &cursor.tuple->t_self, false);
	cursor_close(&cursor);
}

/* Gives one dead letter, or with NULL all, back to its service.  Returns how many. */
int64
dead_letters_redrive(const Queue *queue, const pg_uuid_t *id)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker redrive", ALLOCSET_DEFAULT_SIZES);
	TupleDesc descriptor = message_descriptor();
	int64 count = 0;
	Cursor cursor;

	admission_restart();
	open_letters(&cursor, queue, id, NULL);
	while (cursor_next(&cursor))
	{
		ItemPointer tid = &cursor.tuple->t_self;

		if (DatumGetInt32(cursor.values[LETTER_QUEUE]) != id_of(queue) ||
			!cursor.nulls[LETTER_HALF_POSTER] ||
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
