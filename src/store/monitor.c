/*
 * monitor.c
 *	  Waking those who wait on a queue, and asking for readers when nobody does.
 *
 * A reader is asked for whenever the ready window may hold work and nobody
 * sleeps on the queue.  That is checked as each transaction ends and after each
 * receive, so readers are added one by one until one of them finds nothing.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "arguments.h"
#include "store/agenda.h"
#include "store/state.h"

/* A reader that leaves messages behind is given this long before the next notification. */
#define RENOTIFY_MICROSECONDS USECS_PER_SEC

bool (*monitor_interrupt_hook)(Oid storage, bool would_sleep);

void
monitor_reset(QueueState *state)
{
	Monitor *monitor = &state->monitor;

	*monitor = (Monitor){.readers = monitor->readers,
						 .sleepers = monitor->sleepers,
						 .takers = monitor->takers,
						 .changes = state->incarnation << 40,
						 .start_at = NEVER,
						 .notify_at = NEVER,
						 .due_at = NEVER};
}

bool
monitor_has_plans(const Monitor *monitor)
{
	return monitor->start_at != NEVER || monitor->due_at != NEVER || monitor->notify_at != NEVER ||
		   monitor->settings == SETTINGS_REQUESTED;
}

/* The caller holds the state's lock. */
void
monitor_consider(QueueState *state, const Wake *wake)
{
	Monitor *monitor = &state->monitor;

	if (monitor->settings == SETTINGS_UNKNOWN)
	{
		monitor->settings = SETTINGS_REQUESTED;
		agenda_request(state->database, CHORE_MONITORS, 0);
	}

	bool has_room = monitor->readers < monitor->max_readers;
	bool may_notify = monitor->notifies && !monitor->notified;

	if (monitor->settings != SETTINGS_KNOWN || monitor->takers > 0 || !(has_room || may_notify))
		return;

	TimestampTz work = state->primed ? window_next_work(&state->window, wake->aborted) : 0;

	if (work == NEVER)
		return;
	if (has_room && Max(work, monitor->not_before) < monitor->start_at)
	{
		monitor->start_at = Max(work, monitor->not_before);
		agenda_wake_launcher();
	}
	if (may_notify)
	{
		if (!wake->arrived)
			work = Max(work, GetCurrentTimestamp() + RENOTIFY_MICROSECONDS);
		if (work < monitor->notify_at)
		{
			monitor->notify_at = work;
			agenda_request(state->database, CHORE_MONITORS, work);
		}
	}
}

/* Releases the state's lock. */
static void
wake_state(QueueState *state, const Wake *wake)
{
	bool has_sleepers = state->monitor.sleepers > 0;

	state->monitor.changes++;
	if (wake->redefined)
	{
		state->monitor.settings = SETTINGS_UNKNOWN;
		state->monitor.redefinitions++;
		state->monitor.not_before = 0;
		state->monitor.setbacks = 0;
		state->monitor.notified = false;
	}
	monitor_consider(state, wake);
	state_unlock(state);
	if (has_sleepers)
		ConditionVariableBroadcast(&state->changed);
}

void
monitor_wake(Oid storage, const Wake *wake)
{
	wake_state(state_lock(storage), wake);
}

/* For a transaction that may have done anything. */
void
monitors_wake_database(void)
{
	QueueState *state;
	int index = 0;

	while ((state = state_lock_next(MyDatabaseId, &index)) != NULL)
	{
		tally_doubt(&state->tally);
		wake_state(state, &(Wake){.aborted = true, .arrived = true});
	}
}

/* For a database in which no worker can run.  The next commit there asks again. */
void
monitors_stand_down(Oid database)
{
	QueueState *state;
	int index = 0;

	while ((state = state_lock_next(database, &index)) != NULL)
	{
		state->monitor.settings = SETTINGS_UNKNOWN;
		state->monitor.start_at = state->monitor.notify_at = NEVER;
		state_unlock(state);
	}
}

void
monitor_note_due(Oid storage, TimestampTz due)
{
	if (due == NEVER)
		return;

	QueueState *state = state_lock(storage);

	if (due < state->monitor.due_at)
	{
		state->monitor.due_at = due;
		agenda_request(MyDatabaseId, CHORE_DUE_ROWS, due);
	}
	state_unlock(state);
}

void
monitor_note_receive(Oid storage, bool found)
{
	TimestampTz now = GetCurrentTimestamp();
	QueueState *state = state_lock(storage);

	state->monitor.notified = false;
	*(found ? &state->monitor.last_found : &state->monitor.last_empty) = now;
	if (found)
		monitor_consider(state, &(Wake){0});
	state_unlock(state);
}

/* Read this before looking at the queue, and pass it to monitor_sleep. */
uint64
monitor_changes(Oid storage)
{
	QueueState *state = state_lock(storage);
	uint64 changes = state->monitor.changes;

	state_unlock(state);
	return changes;
}

long
milliseconds_until(TimestampTz time)
{
	return Min(TimestampDifferenceMilliseconds(GetCurrentTimestamp(), Min(time, END_TIMESTAMP)),
			   INT_MAX);
}

/* Returns when the queue may have changed, at the time given, or early. */
void
monitor_sleep(Oid storage, uint64 changes, bool takes_any, TimestampTz until, BrokerWait wait)
{
	uint32 wait_event = wait_event_for(wait);
	QueueState *state = state_lock(storage);

	if (state->monitor.changes != changes)
	{
		state_unlock(state);
		return;
	}
	state->monitor.sleepers++;
	state->monitor.takers += takes_any;
	ConditionVariablePrepareToSleep(&state->changed);
	state_unlock(state);

	/* Nothing here raises, so the counts need no cleanup. */
	WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds_until(until),
			  wait_event);
	ResetLatch(MyLatch);
	ConditionVariableCancelSleep();

	LWLockAcquire(&state->lock, LW_EXCLUSIVE);
	state->monitor.sleepers--;
	state->monitor.takers -= takes_any;

	/* A sender may have counted on us, and we are about to be cancelled. */
	if (InterruptPending)
		monitor_consider(state, &(Wake){.aborted = true, .arrived = true});
	state_unlock(state);
	CHECK_FOR_INTERRUPTS();
}
