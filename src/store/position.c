/*
 * position.c
 *	  Handing out positions, which give messages their order.
 *
 * Each queue draws a range at a time from one logged sequence.  The record of
 * that precedes any row in the range, so no position is reused after a crash.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "storage/lmgr.h"

#include "store/state.h"

#define RANGE (64 * (int64) IDS_PER_BASE)

/* A position that none of the queue's messages lies beyond.  It costs a probe for each lane in use.
 */
static int64
last_stored(Oid storage)
{
	int16 lane = PG_INT16_MAX;
	int64 last = 0;
	Version version;
	Cursor row;

	LockRelationOid(storage, AccessShareLock);
	storage_open_cursor(&row, storage, ROW_LANE);
	row.direction = BackwardScanDirection;
	for (;;)
	{
		cursor_restart(&row);
		cursor_where(&row, 0, BTLessStrategyNumber, Int16GetDatum(lane));
		if (!cursor_next_version(&row, &version))
			break;
		lane = ROW_LANE_OF(&row);
		last = Max(last, ROW_POSITION_OF(&row) + IDS_PER_BASE);
	}
	cursor_close(&row);
	UnlockRelationOid(storage, AccessShareLock);
	return last;
}

QueueState *
state_lock_primed(Oid storage)
{
	QueueState *state = state_lock(storage);

	while (!state->primed)
	{
		uint64 incarnation = state->incarnation;

		state_unlock(state);

		int64 last = sequence_reserve(SEQUENCE_POSITIONS, last_stored(storage), 0);

		state = state_lock(storage);
		if (state->incarnation == incarnation && !state->primed)
		{
			state->next_position = state->position_limit = last + 1;
			window_prime(&state->window, incarnation, last);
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

		int64 start = sequence_reserve(SEQUENCE_POSITIONS, in_use, RANGE) + 1;

		state = state_lock_primed(storage);
		if (start >= state->position_limit)
		{
			state->next_position = start;
			state->position_limit = start + RANGE;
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
	int64 last = sequence_reserve(SEQUENCE_POSITIONS, last_stored(from), 0);
	QueueState *state = state_lock_primed(storage);

	state->next_position = state->position_limit = Max(state->position_limit, last + 1);
	state_unlock(state);
}
