/*
 * state.h
 *	  What shared memory knows about a queue.
 *
 * All of it can be rebuilt from the tables, or may be lost at no more cost than
 * an extra attempt at a failing message.  So a queue's state can be evicted
 * whenever it has no reader and no waiter.
 *
 * Lock order: the directory, a queue's state, the agenda.  Nothing that can
 * wait, allocate or raise runs under any of them.
 */
#ifndef BROKER_STATE_H
#define BROKER_STATE_H

#include "storage/condition_variable.h"
#include "storage/lwlock.h"

#include "store/failure.h"
#include "store/monitor.h"
#include "store/tally.h"
#include "store/window.h"

typedef struct QueueState
{
	LWLock lock;
	ConditionVariable changed;
	Oid database; /* these two change under both this lock and the directory's */
	Oid storage;
	uint64 incarnation;
	bool recently_used;

	bool primed; /* whether the positions and the window are set */
	int64 next_position;
	int64 position_limit;

	Monitor monitor;
	Failures failures;
	Tally tally;
	Window window;
} QueueState;

extern int broker_max_queues;

extern QueueState *state_lock(Oid storage);
extern QueueState *state_lock_in(Oid database, Oid storage);
extern QueueState *state_lock_next(Oid database, int *index);
extern void states_forget(Oid database, Oid storage);

static inline void
state_unlock(QueueState *state)
{
	LWLockRelease(&state->lock);
}

/* position.c */
extern QueueState *state_lock_primed(Oid storage);
extern int64 positions_take(Oid storage, int count);
extern void positions_skip_range(Oid storage, Oid from);

#endif
