/*
 * crash_guard.c
 *	  Pacing a routine that runs its own loop, and may have crashed the server.
 *
 * After a crash, an error is committed before the routine is called, and removed
 * when the call returns.  Those that are left for the message at the head of the
 * queue make the next call wait, twice as long for each.
 */
#include "postgres.h"

#include "messaging/poison.h"
#include "store/state.h"
#include "worker/worker.h"

bool
is_under_suspicion(const Queue *queue)
{
	if (!server_crashed())
		return false;

	QueueState *state = state_lock(queue->storage);
	bool suspects =
		state->failures.tried_since_crash < (queue->batch_size ? queue->batch_size : 1000);

	state_unlock(state);
	return suspects;
}

void
suspicion_lessen(const Queue *queue, int messages)
{
	QueueState *state = state_lock(queue->storage);

	state->failures.tried_since_crash += messages;
	state_unlock(state);
}

/* Returns 0 if the call may go ahead once this transaction commits, and otherwise when it may. */
TimestampTz
crash_guard_arm(const Queue *queue, const pg_uuid_t *head)
{
	TimestampTz last = 0;
	int crashes = activation_errors_for(queue, ERRCODE_CRASH_SHUTDOWN, head, &last, false);
	TimestampTz allowed = last + (USECS_PER_SEC << Min(crashes, 12)) / 2;

	if (crashes > 0 && allowed > GetCurrentTimestamp())
		return allowed;
	activation_error_add(queue, ERRCODE_CRASH_SHUTDOWN,
						 "the routine was started after a server crash, and has not returned", NULL,
						 head);
	return 0;
}

void
crash_guard_disarm(const Queue *queue, const pg_uuid_t *head)
{
	TimestampTz unused;

	activation_errors_for(queue, ERRCODE_CRASH_SHUTDOWN, head, &unused, true);
	suspicion_lessen(queue, (queue->batch_size ? queue->batch_size : 1000));
}
