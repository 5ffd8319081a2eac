/*
 * window.c
 *	  Keeping the spans of the ready window.
 *
 * A sender announces its rows after inserting them and before it commits.  They
 * extend the lane's tail, or get a span of their own if others came first.
 *
 * A reader copies the spans and scans without a lock.  Then it reports how far
 * it got, with new spans for the rows it passed that are not yet dead.  The
 * report is dropped if the span's stamp has changed.  A tail's stamp survives
 * an extension, since a reader never goes beyond the end that it copied.
 *
 * When there is no room for a span, the tail moves back to cover it.
 */
#include "postgres.h"

#include "access/xact.h"

#include "message/ids.h"
#include "shmem/position.h"
#include "shmem/queue_state.h"
#include "shmem/state.h"
#include "shmem/window.h"
#include "values.h"

/* Held rows this close share a span. */
#define NEARBY_POSITIONS 1024

#define LOOK_AGAIN_MICROSECONDS 2000

/* Looking at held rows again must stay a small part of the time that they wait. */
#define MICROSECONDS_PER_HELD_ROW 20

/* A hold or a transaction has ended early, so readers' reports may be out of date. */
void
window_note_release(Window *window)
{
	window->released = ++window->stamps;
}

TimestampTz
span_due(const Span *span)
{
	if (span->until == 0 || span->of_stream)
		return span->until;
	return span->until + (int64) span->rows * MICROSECONDS_PER_HELD_ROW;
}

static bool
is_mine(FullTransactionId xid)
{
	return TransactionIdIsCurrentTransactionId(XidFromFullTransactionId(xid));
}

static int64
distance(const Span *a, const Span *b)
{
	return Max(a->from, b->from) - Min(a->to, b->to);
}

static bool
can_merge(const Span *a, const Span *b, bool out_of_room)
{
	if (a->lane != b->lane || a->of_stream != b->of_stream)
		return false;
	if (a->of_stream)
		return id_equal(&a->stream, &b->stream);
	if (a->only_if_aborted != b->only_if_aborted || (a->until == 0) != (b->until == 0))
		return false;
	if (!FullTransactionIdIsValid(a->xid) && !FullTransactionIdIsValid(b->xid))
		return out_of_room || distance(a, b) < NEARBY_POSITIONS;
	return FullTransactionIdEquals(a->xid, b->xid) ||
		   (a->only_if_aborted && is_mine(a->xid) && is_mine(b->xid));
}

bool
span_merge(Span *into, const Span *span, bool out_of_room)
{
	if (!can_merge(into, span, out_of_room))
		return false;
	into->from = Min(into->from, span->from);
	into->to = Max(into->to, span->to);
	into->rows = (int32) Min((int64) into->rows + span->rows, PG_INT32_MAX);
	if (into->of_stream)
	{
		into->xid = span->xid;
		into->until = span->until;
		return true;
	}
	into->until = Min(into->until, span->until);

	/* Any rollback that undoes an earlier subtransaction of ours undoes the present one too. */
	if (!FullTransactionIdEquals(into->xid, span->xid))
		into->xid = GetCurrentFullTransactionIdIfAny();
	if (!FullTransactionIdIsValid(into->xid))
		into->only_if_aborted = false;
	return true;
}

static void
fold_into_tail(Window *window, const Span *span)
{
	Span *tail = &window->tails[span->lane];

	tail->from = Min(tail->from, span->from);
	tail->to = Max(tail->to, span->to);
	tail->stamp = ++window->stamps;
}

static void
remove_span(Window *window, Span *span)
{
	*span = window->spans[--window->count];
}

static bool
merge_with_any(Window *window, const Span *span, bool out_of_room)
{
	for (int i = window->count - 1; i >= 0; i--)
		if (span_merge(&window->spans[i], span, out_of_room))
		{
			window->spans[i].stamp = ++window->stamps;
			return true;
		}
	return false;
}

/* Spans that the tails have yet to reach cost nothing to give up. */
static void
make_room(Window *window)
{
	for (int i = window->count - 1; i >= 0; i--)
	{
		Span *span = &window->spans[i];

		if (span->from >= window->tails[span->lane].from)
		{
			fold_into_tail(window, span);
			remove_span(window, span);
		}
	}
}

static void
add_span(Window *window, Span span)
{
	if (merge_with_any(window, &span, false))
		return;

	/* Held rows can stay for days; half of the room is kept for running transactions. */
	if (window->count >= WINDOW_SPANS / 2 && !FullTransactionIdIsValid(span.xid))
	{
		Span whole_lane = span;

		whole_lane.of_stream = false;
		if (!span.of_stream || window->count >= WINDOW_SPANS * 3 / 4)
			span = whole_lane;
		if (merge_with_any(window, &span, true))
			return;
	}
	if (window->count == WINDOW_SPANS)
		make_room(window);
	if (window->count == WINDOW_SPANS)
	{
		fold_into_tail(window, &span);
		return;
	}
	span.stamp = ++window->stamps;
	window->spans[window->count++] = span;
}

/* Takes the positions of the first and last new row in each lane; last is 0 for none. */
void
window_announce(Oid storage, const int64 *first, const int64 *last)
{
	FullTransactionId xid = GetTopFullTransactionId();
	QueueState *state = state_lock(storage);

	for (int lane = 0; lane < LANES && state->primed; lane++)
	{
		Span *tail = &state->window.tails[lane];

		if (last[lane] == 0)
			continue;
		if (first[lane] <= tail->to)
			add_span(
				&state->window,
				(Span){.from = first[lane], .to = last[lane], .xid = xid, .lane = (int16) lane});
		else
		{
			if (tail->from > tail->to)
				tail->from = first[lane];
			tail->to = last[lane];
		}
	}
	state_unlock(state);
}

/* Read this before taking a snapshot to scan with, and pass it to window_advance. */
uint64
window_stamp(Oid storage)
{
	QueueState *state = state_lock_primed(storage);
	uint64 stamp = state->window.stamps;

	state_unlock(state);
	return stamp;
}

/* Fills in up to LANES + WINDOW_SPANS spans, and returns their number. */
int
window_copy(Oid storage, Span *spans)
{
	QueueState *state = state_lock_primed(storage);
	const Window *window = &state->window;
	int count = window->count;

	memcpy(spans, window->spans, count * sizeof(Span));
	for (int lane = 0; lane < LANES; lane++)
		if (window->tails[lane].from <= window->tails[lane].to)
			spans[count++] = window->tails[lane];
	state_unlock(state);
	return count;
}

static Span *
find_span(Window *window, const Span *copy)
{
	if (window->tails[copy->lane].stamp == copy->stamp)
		return &window->tails[copy->lane];
	for (int i = 0; i < window->count; i++)
		if (window->spans[i].stamp == copy->stamp)
			return &window->spans[i];
	return NULL;
}

/* Reports that before span->from, nothing is left of the span but what was passed. */
void
window_advance(Oid storage, const Span *span, const Span *passed, int passed_count, uint64 began_at)
{
	QueueState *state = state_lock(storage);
	Window *window = &state->window;
	Span *shared = state->primed ? find_span(window, span) : NULL;

	if (shared != NULL)
	{
		shared->from = Max(shared->from, span->from);
		shared->only_if_aborted &= span->only_if_aborted;
		if (shared->from > shared->to && shared != &window->tails[span->lane])
			remove_span(window, shared);
		for (int i = 0; i < passed_count; i++)
		{
			Span next = passed[i];

			/* What held it may have ended since the reader looked. */
			next.only_if_aborted &= window->released <= began_at;
			if (next.until != 0 && window->released > began_at)
				next.until = Min(next.until, GetCurrentTimestamp() + LOOK_AGAIN_MICROSECONDS);
			add_span(window, next);
		}
	}
	state_unlock(state);
}

/* For a transaction that has ended a hold.  Returns a bit for each lane that has rows passed as
 * held. */
bits32
window_begin_release(Oid storage)
{
	QueueState *state = state_lock(storage);
	bits32 lanes = 0;

	window_note_release(&state->window);
	for (int i = 0; state->primed && i < state->window.count; i++)
		if (state->window.spans[i].until != 0 && !LANE_IS_UNKEYED(state->window.spans[i].lane))
			lanes |= 1 << state->window.spans[i].lane;
	state_unlock(state);
	return lanes;
}

/* Has a stream that this transaction frees looked at again.  A key's rows may be in any lane. */
void
window_renominate(Oid storage, const pg_uuid_t *stream, bits32 lanes, int64 from)
{
	Span span = {
		.from = from, .xid = GetTopFullTransactionId(), .stream = *stream, .of_stream = true};
	QueueState *state = state_lock(storage);

	for (; state->primed && span.lane < LANES; span.lane++)
	{
		/* The tail ends where its last row starts, and that row's pieces lie beyond. */
		span.to = state->next_position - 1;
		if ((lanes & 1 << span.lane) && from <= span.to)
			add_span(&state->window, span);
	}
	state_unlock(state);
}

/* For when held messages have been freed or removed before their time. */
void
window_release_holds(Oid storage)
{
	QueueState *state = state_lock(storage);

	window_note_release(&state->window);
	for (int i = 0; i < state->window.count; i++)
	{
		Span *span = &state->window.spans[i];

		if (span->until != 0)
		{
			span->until = 0;
			span->stamp = ++state->window.stamps;
		}
	}
	state_unlock(state);
}

/* When a reader might find something: 0 for now, or NEVER. */
TimestampTz
window_next_work(const Window *window, bool aborted)
{
	TimestampTz next = NEVER;

	for (int lane = 0; lane < LANES; lane++)
		if (window->tails[lane].from <= window->tails[lane].to)
			return 0;
	for (int i = 0; i < window->count; i++)
		if (aborted || !window->spans[i].only_if_aborted)
			next = Min(next, span_due(&window->spans[i]));
	return next;
}
