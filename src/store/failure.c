/*
 * failure.c
 *	  What a failed receive costs its message, and the notes that say so.
 *
 * A transaction cannot write while it aborts, so it leaves a note in shared
 * memory.  Receivers obey the note at once.  It stays until someone has written
 * it into the message's row, or has found the message gone.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"

#include "store/agenda.h"
#include "store/state.h"

#define MAX_DELAY (3600 * USECS_PER_SEC)
#define MIN_HOLD 10000

/* Writing a note down locks its group for a moment, which a prompt retry should not meet. */
#define SETTLE_HELD_AFTER 100000
#define SETTLE_COUNT_AFTER USECS_PER_SEC

static int64
doubled(int64 delay, int times)
{
	while (times-- > 0 && delay > 0 && delay < MAX_DELAY)
		delay = Min(delay * 2, MAX_DELAY);
	return delay;
}

/* What the policy makes of a message that has now failed this often. */
Note
failure_judge(const Queue *queue, bool by_handler, int attempts, bool alone)
{
	TimestampTz now = GetCurrentTimestamp();
	bool is_poison = attempts >= queue->max_attempts;
	bool delays_all = by_handler || queue->on_poison == POISON_DEAD_LETTER;
	Note note = {.attempts = attempts,
				 .is_dead = is_poison && alone && queue->on_poison == POISON_DEAD_LETTER};
	int64 delay = delays_all ? doubled(queue->retry_delay, attempts - 1) : 0;

	if (is_poison && queue->on_poison <= POISON_DEAD_LETTER)
		delay =
			Max(delay, doubled(Max(queue->retry_delay, MIN_HOLD), attempts - queue->max_attempts));
	if (delay > 0 && !note.is_dead)
		note.held_until = now + delay;
	note.settle_at = now + (delay > 0 ? SETTLE_HELD_AFTER : SETTLE_COUNT_AFTER);
	return note;
}

static Note *
find_note(Failures *failures, int64 position)
{
	for (int i = 0; i < failures->caution.note_count; i++)
		if (failures->notes[i].position == position)
			return &failures->notes[i];
	return NULL;
}

static void
update_caution(Failures *failures)
{
	failures->caution.must_settle = false;
	for (int i = 0; i < failures->caution.note_count; i++)
		failures->caution.must_settle |= failures->notes[i].in_the_way;
}

/* Returns when the keeper should come. */
static TimestampTz
charge_message(Failures *failures, const Queue *queue, bool by_handler, const Receipt *receipt)
{
	Note *note = find_note(failures, receipt->position);
	int attempts = Max(receipt->attempts, note ? note->attempts : 0) + receipt->times;

	/* A handler's other messages may succeed in between, which must not hide this one. */
	if (queue->on_poison == POISON_DISABLE && by_handler && attempts % queue->max_attempts == 0)
		failures->caution.disabled = true;
	if (note == NULL && failures->caution.note_count == MAX_NOTES)
		return 0;
	if (note == NULL)
		note = &failures->notes[failures->caution.note_count++];

	*note = failure_judge(queue, by_handler, attempts, receipt->count == 1);
	note->was_fatal = by_handler && proc_exit_inprogress;
	note->position = receipt->position;
	note->lane = receipt->lane;
	note->in_the_way = note->is_dead || (note->held_until != 0 && receipt->shares_row &&
										 LANE_IS_UNKEYED(receipt->lane));
	failures->caution.holds_until = Max(failures->caution.holds_until, note->held_until);
	update_caution(failures);
	return note->settle_at;
}

/* A failed batch charges no message, unless its reader's own loop made the batch. */
static bool
is_to_blame(const Queue *queue, bool by_handler, const Receipt *receipt)
{
	if (receipt->count == 1)
		return true;
	if (by_handler)
		return false;
	return receipt->narrowed || (!receipt->several && queue->on_poison != POISON_DEAD_LETTER);
}

/* Runs while a transaction ends. */
void
failure_charge(const Queue *queue, bool by_handler, const Receipt *receipt)
{
	bool blamed = is_to_blame(queue, by_handler, receipt);
	bool isolates_at_once = by_handler || queue->on_poison == POISON_DEAD_LETTER;
	QueueState *state = state_lock(queue->storage);
	Failures *failures = &state->failures;

	state->tally.counts.failed += receipt->times;
	if (blamed || !by_handler)
		failures->in_a_row += receipt->times;

	bool is_poison = failures->in_a_row >= queue->max_attempts;

	if (is_poison && queue->on_poison == POISON_DISABLE)
		failures->caution.disabled = true;
	if (blamed)
		agenda_request(MyDatabaseId, CHORE_FAILURES,
					   charge_message(failures, queue, by_handler, receipt));
	else if (isolates_at_once || (is_poison && queue->on_poison == POISON_HOLD))
		failures->caution.singles = receipt->count;
	if (failures->caution.disabled)
		agenda_request(MyDatabaseId, CHORE_FAILURES, 0);
	state_unlock(state);
}

void
failures_note_success(Oid storage, int64 count)
{
	QueueState *state = state_lock(storage);

	state->failures.in_a_row = 0;
	state->failures.caution.singles = Max(state->failures.caution.singles - count, 0);
	state_unlock(state);
}

void
failures_note_hold(Oid storage, TimestampTz until)
{
	QueueState *state = state_lock(storage);

	state->failures.caution.holds_until = Max(state->failures.caution.holds_until, until);
	state_unlock(state);
}

void
failures_note_leases(Oid storage, bool found)
{
	QueueState *state = state_lock(storage);

	state->failures.caution.knows_leases = true;
	state->failures.caution.has_leases |= found;
	state_unlock(state);
}

void
failures_disable(Oid storage)
{
	QueueState *state = state_lock(storage);

	state->failures.caution.disabled = true;
	state_unlock(state);
	agenda_request(MyDatabaseId, CHORE_FAILURES, 0);
}

Caution
failures_caution(Oid storage)
{
	QueueState *state = state_lock(storage);
	Caution caution = state->failures.caution;

	state_unlock(state);
	return caution;
}

/* Brings the first message of a row up to date, and returns whether it is dead. */
bool
failures_apply(Message *message)
{
	QueueState *state = state_lock(message->envelope->storage);
	const Note *note = find_note(&state->failures, message->position);
	bool applies = note != NULL && note->attempts > message->attempts;
	bool is_dead = applies && note->is_dead;

	if (applies)
	{
		message->attempts = note->attempts;
		message->held_until = note->held_until;
	}
	state_unlock(state);
	return is_dead;
}

int
failures_copy_notes(Oid storage, Note *notes)
{
	QueueState *state = state_lock(storage);
	int count = state->failures.caution.note_count;

	memcpy(notes, state->failures.notes, count * sizeof(Note));
	state_unlock(state);
	return count;
}

/* Does nothing if the message has failed again since the note was copied. */
void
failures_drop_note(Oid storage, const Note *copy)
{
	QueueState *state = state_lock(storage);
	Failures *failures = &state->failures;
	Note *note = find_note(failures, copy->position);

	if (note != NULL && note->attempts == copy->attempts)
		*note = failures->notes[--failures->caution.note_count];
	update_caution(failures);
	state_unlock(state);
}

/* Starts the queue's own count afresh. */
void
failures_forgive(Oid storage)
{
	QueueState *state = state_lock(storage);

	state->failures.in_a_row = 0;
	state->failures.caution.disabled = false;
	state->failures.caution.singles = 0;
	state_unlock(state);
}
