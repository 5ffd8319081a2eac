/*
 * poison.c
 *	  Writing failures down, and carrying out a queue's poison policy.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "arguments.h"
#include "messaging/chores.h"
#include "messaging/dialog.h"
#include "messaging/poison.h"
#include "store/agenda.h"
#include "store/take.h"
#include "store/transaction.h"

/* Locks the group of a row that was not nominated, without waiting. */
Claim
claim_row(const Queue *queue, Cursor *row, pg_uuid_t *group_id)
{
	Obstacle obstacle = {0};

	if (row->nulls[ROW_STREAM])
		return CLAIM_LOCKED;

	pg_uuid_t handle = row_stream(row);
	GroupLock group = {handle, .of_key = true};
	Side side = {.queue = queue};

	transaction_touch(queue->storage);
	if (!row->nulls[ROW_KEY])
		group_lock(&group, GROUP_TRY, &obstacle);
	else if (!endpoint_fetch(&handle, &side.endpoint) ||
			 !side_lock(&side, GROUP_TRY, &group, &obstacle) || side.endpoint.phase != PHASE_OPEN)
		return CLAIM_ORPHAN;
	*group_id = group.id;
	return obstacle.present ? CLAIM_BUSY : CLAIM_LOCKED;
}

static bool
shows(const Cursor *row, const Note *note)
{
	return !note->is_dead && !row->nulls[ROW_ATTEMPTS] &&
		   DatumGetInt32(row->values[ROW_ATTEMPTS]) >= note->attempts;
}

static bool
rewrite(const Queue *queue, Cursor *row, const Note *note, const char *reason)
{
	pg_uuid_t group;
	int count;
	Claim claim = claim_row(queue, row, &group);
	Message *messages = claim == CLAIM_BUSY ? NULL : row_remove(row, &count);

	if (messages == NULL || claim == CLAIM_ORPHAN)
		return messages != NULL;

	if (note->was_fatal)
		activation_error_add(queue, ERRCODE_ADMIN_SHUTDOWN,
							 "the reader was terminated while it handled a message", NULL,
							 &messages[0].id);
	messages[0].attempts = note->attempts;
	messages[0].held_until = note->held_until;
	rows_write(messages + note->is_dead, count - note->is_dead, count,
			   DatumGetBool(row->values[ROW_WAS_CUT]));
	if (note->is_dead)
		dead_letter_give_up(queue, &messages[0], reason);
	return true;
}

/* Makes the tables say what a note says.  False if another transaction is in the way. */
bool
poison_record(const Queue *queue, const Note *note, const char *reason)
{
	Cursor row;
	bool recorded = !storage_find_row(&row, queue->storage, note->lane, note->position) ||
					shows(&row, note) || rewrite(queue, &row, note, reason);

	cursor_close(&row);
	CommandCounterIncrement();
	return recorded;
}

/*
 * A receiver records the notes that are in its way; the keeper, those that are
 * due.  Returns when the keeper should come back.
 */
TimestampTz
poison_settle(const Queue *queue, bool as_keeper)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz next = NEVER;
	Note notes[MAX_NOTES];
	int count = failures_copy_notes(queue->storage, notes);

	/* With little room for more notes, none is kept waiting. */
	for (int i = 0; i < count; i++)
	{
		bool is_due =
			as_keeper ? notes[i].settle_at <= now || count > MAX_NOTES / 2 : notes[i].in_the_way;

		if (!is_due)
			next = Min(next, notes[i].settle_at);
		else if (!poison_record(queue, &notes[i], NULL))
			next = Min(next, now + RETRY_WHEN_BUSY);
	}
	return next;
}

/* For a transaction that has changed nothing, so that what it sees is committed. */
void
poison_drop_settled_notes(const Queue *queue)
{
	Note notes[MAX_NOTES];
	int count = failures_copy_notes(queue->storage, notes);

	for (int i = 0; i < count; i++)
	{
		Cursor row;

		if (!storage_find_row(&row, queue->storage, notes[i].lane, notes[i].position) ||
			shows(&row, &notes[i]))
			failures_drop_note(queue->storage, &notes[i]);
		cursor_close(&row);
	}
}

/* PSN-1.  False if the queue is being altered, and it must be tried again. */
bool
poison_disable(const Queue *queue)
{
	Cursor cursor;
	Row row;

	cursor_find(&cursor, TABLE_QUEUE, DEF_ID, Int32GetDatum(queue->id));

	bool locked = cursor_next(&cursor) && row_lock(TABLE_QUEUE, &cursor.tuple->t_self,
												   LockTupleNoKeyExclusive, false) == TM_Ok;

	if (locked)
		cursor_copy_row(&cursor, &row);
	cursor_close(&cursor);
	if (!locked || !DatumGetBool(row.values[QUEUE_ENABLED]))
		return locked;

	row.values[QUEUE_ENABLED] = BoolGetDatum(false);
	row_update(TABLE_QUEUE, &row);
	transaction_touch(queue->storage)->redefined = true;
	notify_event(queue, EVENT_QUEUE_DISABLED);
	ereport(LOG, errmsg("broker disabled queue \"%s\" after %d failures in a row",
						queue_name(queue), queue->max_attempts));
	return true;
}
