/*
 * state.c
 *	  The directory of queues' shared states.
 *
 * Finding a state never fails or allocates, so it is safe after a commit.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "settings.h"
#include "shmem/agenda.h"
#include "shmem/bookmark.h"
#include "shmem/queue_state.h"
#include "shmem/shared.h"
#include "shmem/state.h"
#include "values.h"

typedef struct Directory
{
	LWLock lock;
	int used;
	int clock_hand;
	uint64 incarnations;
	QueueState states[FLEXIBLE_ARRAY_MEMBER];
} Directory;

static Directory *directory;

/* Each process can pin one state as a reader, and another as a waiter. */
static int
capacity(void)
{
	return broker_max_queues + MaxBackends + max_worker_processes;
}

static Size
state_size(void)
{
	return add_size(offsetof(Directory, states), mul_size(capacity(), sizeof(QueueState)));
}

static void
state_start(void *memory, bool is_new)
{
	directory = memory;
	if (!is_new)
		return;

	shared_lock_init(&directory->lock);
	for (int i = 0; i < capacity(); i++)
	{
		shared_lock_init(&directory->states[i].lock);
		ConditionVariableInit(&directory->states[i].changed);
	}
}

const SharedArea state_area = {"broker queues", state_size, state_start, "BrokerQueue"};

static bool
is_pinned(const QueueState *state)
{
	return state->monitor.readers > 0 || state->monitor.sleepers > 0;
}

static void
monitor_reset(QueueState *state)
{
	Monitor *monitor = &state->monitor;

	*monitor = (Monitor){.readers = monitor->readers,
						 .sleepers = monitor->sleepers,
						 .takers = monitor->takers,
						 .line = monitor->line,
						 .changes = state->incarnation << 40,
						 .start_at = NEVER,
						 .notify_at = NEVER,
						 .due_at = NEVER};
}

static bool
monitor_has_plans(const Monitor *monitor)
{
	return monitor->start_at != NEVER || monitor->due_at != NEVER || monitor->notify_at != NEVER ||
		   monitor->configuration == CONFIGURATION_REQUESTED;
}

static void
reset(QueueState *state)
{
	Assert(LWLockHeldByMe(&directory->lock) && LWLockHeldByMe(&state->lock));
	state->incarnation = ++directory->incarnations;
	state->primed = false;
	bookmarks_clear(&state->window.bookmarks);

	/* No two incarnations share a stamp, so a report about an evicted window matches nothing. */
	state->window = (Window){.stamps = state->incarnation << 40};
	memset(&state->failures, 0, sizeof(state->failures));
	memset(&state->tally, 0, sizeof(state->tally));
	monitor_reset(state);
}

static QueueState *
lock_victim(void)
{
	for (;;)
	{
		if (directory->used < capacity())
			directory->clock_hand = directory->used++;
		else
			directory->clock_hand = (directory->clock_hand + 1) % capacity();

		QueueState *state = &directory->states[directory->clock_hand];

		LWLockAcquire(&state->lock, LW_EXCLUSIVE);
		if (!is_pinned(state) && !state->recently_used)
		{
			if (OidIsValid(state->database) && monitor_has_plans(&state->monitor))
				agenda_request(state->database, CHORE_SURVEY,
							   GetCurrentTimestamp() + USECS_PER_SEC);
			return state;
		}
		state->recently_used = false;
		state_unlock(state);
	}
}

static QueueState *
lock_existing(Oid database, Oid storage)
{
	for (int i = 0; i < directory->used; i++)
	{
		QueueState *state = &directory->states[i];

		if (state->storage == storage && state->database == database)
		{
			LWLockAcquire(&state->lock, LW_EXCLUSIVE);
			return state;
		}
	}
	return NULL;
}

QueueState *
state_lock_in(Oid database, Oid storage)
{
	Assert(!LWLockHeldByMe(&directory->lock));
	LWLockAcquire(&directory->lock, LW_SHARED);

	QueueState *state = lock_existing(database, storage);

	LWLockRelease(&directory->lock);
	if (state != NULL)
		return state;

	LWLockAcquire(&directory->lock, LW_EXCLUSIVE);
	state = lock_existing(database, storage);
	if (state == NULL)
	{
		state = lock_victim();
		state->database = database;
		state->storage = storage;
		reset(state);
	}
	LWLockRelease(&directory->lock);
	return state;
}

/* Of a queue in this database.  The caller holds no other state's lock. */
QueueState *
state_lock(Oid storage)
{
	static QueueState *remembered[1021];
	QueueState **state = &remembered[storage % lengthof(remembered)];

	if (*state != NULL)
	{
		LWLockAcquire(&(*state)->lock, LW_EXCLUSIVE);
		if ((*state)->storage != storage || (*state)->database != MyDatabaseId)
		{
			state_unlock(*state);
			*state = NULL;
		}
	}
	if (*state == NULL)
		*state = state_lock_in(MyDatabaseId, storage);
	(*state)->recently_used = true;
	return *state;
}

/* Walks one database's states, or with InvalidOid all.  Start with *index at 0. */
QueueState *
state_lock_next(Oid database, int *index)
{
	while (*index < directory->used)
	{
		QueueState *state = &directory->states[(*index)++];

		LWLockAcquire(&state->lock, LW_EXCLUSIVE);
		if (OidIsValid(state->database) && (state->database == database || !OidIsValid(database)))
			return state;
		state_unlock(state);
	}
	return NULL;
}

/* Forgets one queue, or with InvalidOid all of a database's. */
void
states_forget(Oid database, Oid storage)
{
	QueueState *state;
	int index = 0;

	LWLockAcquire(&directory->lock, LW_EXCLUSIVE);
	while ((state = state_lock_next(database, &index)) != NULL)
	{
		if (state->storage == storage || !OidIsValid(storage))
		{
			reset(state);
			if (!is_pinned(state))
			{
				state->database = InvalidOid;
				state->recently_used = false;
			}
		}
		state_unlock(state);
	}
	LWLockRelease(&directory->lock);
}
