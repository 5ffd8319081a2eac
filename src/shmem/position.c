/*
 * position.c
 *	  Handing out positions, which give messages their order.
 *
 * Each queue draws a range at a time from one logged sequence.  The record of
 * that precedes any row in the range, so no position is reused after a crash.
 */
#include "postgres.h"

#include "message/ids.h"
#include "message/scan.h"
#include "shmem/position.h"
#include "shmem/queue_state.h"
#include "shmem/state.h"
#include "table/sequence.h"

#define RANGE_POSITIONS (64 * (int64) IDS_PER_BASE)

static void
window_prime(Window *window, int64 last_position)
{
	for (int lane = 0; lane < LANES; lane++)
	{
		window->tails[lane] = (Tail){.to = last_position, .seen_to = -1, .stamp = ++window->stamps};
		window->floors[lane] = PG_INT64_MAX;
	}
}

QueueState *
state_lock_primed(Oid storage)
{
	QueueState *state = state_lock(storage);

	while (!state->primed)
	{
		uint64 incarnation = state->incarnation;

		state_unlock(state);

		int64 last = sequence_reserve(SEQUENCE_POSITIONS, storage_last_position(storage), 0);

		state = state_lock(storage);
		if (state->incarnation == incarnation && !state->primed)
		{
			state->next_position = state->position_limit = last + 1;
			window_prime(&state->window, last);
			state->primed = true;
		}
	}
	return state;
}

/* The first of count consecutive positions, beyond all that the queue has had. */
int64
positions_take(Oid storage, int count)
{
	QueueState *state = state_lock_primed(storage);

	while (state->next_position + count > state->position_limit)
	{
		int64 in_use = state->position_limit - 1;

		state_unlock(state);

		int64 start = sequence_reserve(SEQUENCE_POSITIONS, in_use, RANGE_POSITIONS) + 1;

		state = state_lock_primed(storage);
		if (start >= state->position_limit)
		{
			state->next_position = start;
			state->position_limit = start + RANGE_POSITIONS;
		}
	}

	int64 first = state->next_position;

	state->next_position += count;
	state_unlock(state);
	return first;
}

/* Makes the queue's next positions higher than any in the queue that messages come from. */
void
positions_skip_range(Oid storage, Oid from)
{
	int64 last = sequence_reserve(SEQUENCE_POSITIONS, storage_last_position(from), 0);
	QueueState *state = state_lock_primed(storage);

	state->next_position = state->position_limit = Max(state->position_limit, last + 1);
	state_unlock(state);
}
