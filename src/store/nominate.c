/*
 * nominate.c
 *	  Scanning the ready window for rows to offer to a reader.
 *
 * Rows are offered by priority, then oldest first (RCV-2).  A row that is
 * passed moves to a span that says what it waits for, so that no later call
 * pays for it until then.
 *
 * The scan's snapshot is older than its copy of the window, so every row that
 * it can see is in some span.  A row with none before it, in a span or passed,
 * is therefore the head of its stream, and the reader need not look for that.
 */
#include "postgres.h"

#include "access/stratnum.h"

#include "message/ids.h"
#include "message/row.h"
#include "shmem/fate.h"
#include "shmem/window.h"
#include "store/nominate.h"
#include "table/cursor.h"
#include "values.h"

#define MAX_PASSED 8
#define BLOCKED_SLOTS 64

/* A stream earns a span of its own by being in the way this often. */
#define ROWS_FOR_OWN_SPAN 4

/* A B-tree scan reads every match in a page, so a scan starts with a short range. */
#define FIRST_STRIDE_POSITIONS 16

typedef struct BlockedStream
{
	pg_uuid_t stream;
	Obstacle obstacle;
	int rows;
} BlockedStream;

typedef struct WindowScan
{
	Oid storage;
	Nomination *nomination;

	Cursor by_lane;
	uint64 began_at;
	int64 first_left; /* the lowest position of a stream's row that may be left behind */

	/* What the next report about the present span will say */
	Span passed[MAX_PASSED];
	int passed_count;
	bool advanced;

	uint64 blocked_in_use;
	BlockedStream blocked[BLOCKED_SLOTS];
} WindowScan;

static bool
is_wanted(const WindowScan *scan, const Span *span)
{
	return LANE_IS_UNKEYED(span->lane) ? scan->nomination->wants_unkeyed
									   : scan->nomination->wants_streams;
}

static void
leave_behind(WindowScan *scan, const Span *span, int64 position)
{
	if (!LANE_IS_UNKEYED(span->lane))
		scan->first_left = Min(scan->first_left, position);
}

static void
report(WindowScan *scan, const Span *span)
{
	if (scan->advanced)
		window_advance(scan->storage, span, scan->passed, scan->passed_count, scan->began_at);
	scan->passed_count = 0;
	scan->advanced = false;
}

static void
advance(WindowScan *scan, Span *span, int64 to)
{
	scan->advanced |= to > span->from;
	span->from = Max(span->from, to);
}

static void
pass(WindowScan *scan, Span *span, Span passed)
{
	passed.lane = span->lane;
	passed.rows = 1;
	if (passed.until != 0)
		scan->nomination->next_due = Min(scan->nomination->next_due, span_due(&passed));

	/* A row that was rewritten shares its position, so that position is not done with. */
	advance(scan, span, passed.from);
	scan->advanced = true;
	for (int i = 0; i < scan->passed_count; i++)
		if (span_merge(&scan->passed[i], &passed, false))
			return;
	if (scan->passed_count == MAX_PASSED)
		report(scan, span);
	scan->advanced = true;
	scan->passed[scan->passed_count++] = passed;
}

static void
pass_version(WindowScan *scan, Span *span, Cursor *row, Version version)
{
	int64 position = ROW_POSITION_OF(row);

	if (version == VERSION_ARRIVING || version == VERSION_LEAVING)
		leave_behind(scan, span, position);
	if (version != VERSION_DEAD)
		pass(scan, span,
			 (Span){.from = position,
					.to = position,
					.xid = xid_widen(row->xid),
					.only_if_aborted = version != VERSION_ARRIVING});
}

static BlockedStream *
blocked_slot(WindowScan *scan, const pg_uuid_t *stream, bool *matches)
{
	int slot = (stream->data[10] ^ stream->data[15]) % BLOCKED_SLOTS;

	*matches = (scan->blocked_in_use >> slot & 1) && id_equal(&scan->blocked[slot].stream, stream);
	return &scan->blocked[slot];
}

static void
pass_blocked(WindowScan *scan, Span *span, Cursor *row, Obstacle obstacle)
{
	Span passed = {.from = ROW_POSITION_OF(row),
				   .to = span->of_stream ? span->to : ROW_POSITION_OF(row),
				   .xid = xid_widen(obstacle.xid),
				   .until = TransactionIdIsValid(obstacle.xid) ? 0 : obstacle.until};

	/* Our own hold may be rolled back, so others wait for us, and only we for its time. */
	if (passed.until != obstacle.until)
		scan->nomination->next_due = Min(scan->nomination->next_due, obstacle.until);

	if (!LANE_IS_UNKEYED(span->lane))
	{
		bool known;
		BlockedStream *blocked = blocked_slot(scan, ROW_STREAM_OF(row), &known);

		if (!known)
			*blocked = (BlockedStream){*ROW_STREAM_OF(row), obstacle, 0};
		scan->blocked_in_use |= UINT64CONST(1) << (blocked - scan->blocked);
		passed.stream = blocked->stream;
		passed.of_stream = span->of_stream || ++blocked->rows > ROWS_FOR_OWN_SPAN;
	}
	leave_behind(scan, span, passed.from);
	pass(scan, span, passed);
}

/* False if the span's scan ends at this row. */
static bool
visit_live_row(WindowScan *scan, Span *span, Cursor *row)
{
	Obstacle obstacle = {0};
	bool known = false;

	if (!LANE_IS_UNKEYED(span->lane))
	{
		const BlockedStream *blocked = blocked_slot(scan, ROW_STREAM_OF(row), &known);

		if (known)
			obstacle = blocked->obstacle;
	}
	if (!known)
	{
		/* Taking part of a row restamps the span that gets the rest, which may be this one. */
		if (FullTransactionIdIsValid(span->xid))
			report(scan, span);
		scan->nomination->is_oldest = ROW_POSITION_OF(row) < scan->first_left;
		scan->nomination->offer(scan->nomination, row, &obstacle);

		Version version = cursor_version(row);

		if (version != VERSION_LIVE)
		{
			pass_version(scan, span, row, version);
			return true;
		}
		if (!obstacle.present && !is_wanted(scan, span))
			return false;
	}
	pass_blocked(scan, span, row, obstacle);
	if (!span->of_stream)
		return true;
	advance(scan, span, span->to + 1);
	return false;
}

static void
scan_range(Cursor *cursor, const Span *span, int64 to)
{
	cursor_restart(cursor);
	cursor_where(cursor, 0, BTEqualStrategyNumber,
				 span->of_stream ? PointerGetDatum(&span->stream) : Int16GetDatum(span->lane));
	cursor_where(cursor, 1, BTGreaterEqualStrategyNumber, Int64GetDatum(span->from));
	cursor_where(cursor, 1, BTLessEqualStrategyNumber, Int64GetDatum(to));
}

/* A new window suspects every lane, and readers of a busy queue never come to the lower ones. */
static void
skip_to_first_row(WindowScan *scan, Span *span)
{
	Version version = VERSION_DEAD;

	scan_range(&scan->by_lane, span, span->to);
	while (version == VERSION_DEAD && cursor_next_version(&scan->by_lane, &version))
		;
	advance(scan, span, version == VERSION_DEAD ? span->to + 1 : ROW_POSITION_OF(&scan->by_lane));
	report(scan, span);
}

/*
 * Scans span->from..to, and returns false if it stopped short: at a row that
 * ends the scan, or at one beyond where another span starts.
 */
static bool
visit_range(WindowScan *scan, Span *span, Cursor *cursor, int64 to, int64 rival, bool *found)
{
	Version version;

	scan_range(cursor, span, to);
	while (cursor_next_version(cursor, &version))
	{
		*found = true;
		advance(scan, span, ROW_POSITION_OF(cursor));
		if (ROW_LANE_OF(cursor) != span->lane || row_has_expired(cursor))
			continue;
		if (version != VERSION_LIVE)
			pass_version(scan, span, cursor, version);
		else if (span->from > rival || !is_wanted(scan, span) ||
				 !visit_live_row(scan, span, cursor))
			return false;
	}
	advance(scan, span, to + 1);
	return true;
}

static void
visit_span(WindowScan *scan, Span *span, int64 rival)
{
	Cursor by_stream;
	Cursor *cursor = span->of_stream ? &by_stream : &scan->by_lane;
	int64 stride = FIRST_STRIDE_POSITIONS;
	bool found = false;

	if (span->of_stream)
	{
		/*
		 * A later snapshot could see the pieces of a row that has been cut since the
		 * window was copied.  They are in no span of the copy, so a row behind them
		 * would pass for the oldest.
		 */
		cursor_open(&by_stream, scan->by_lane.heap, ROW_STREAM);
		cursor_use_snapshot(&by_stream, scan->by_lane.snapshot);
	}
	while (span->from <= span->to && is_wanted(scan, span) &&
		   visit_range(scan, span, cursor, Min(span->to, span->from + stride), rival, &found))
		stride = found && stride < IDS_PER_BASE ? stride * 32 : span->to;
	if (span->of_stream)
		cursor_close(&by_stream);
	report(scan, span);
}

/* Whether a span is worth a look.  One that is finished with is dropped. */
static bool
is_open(WindowScan *scan, Span *span)
{
	if (span->until != 0 && span_due(span) > GetCurrentTimestamp())
	{
		scan->nomination->next_due = Min(scan->nomination->next_due, span_due(span));
		leave_behind(scan, span, span->from);
		return false;
	}

	Fate fate = xid_fate(span->xid, &scan->by_lane);

	if (fate == FATE_COMMITTED && span->only_if_aborted)
	{
		advance(scan, span, span->to + 1);
		report(scan, span);
		return false;
	}

	/* The monitor must count these rows as work again. */
	if (fate == FATE_ABORTED && span->only_if_aborted)
	{
		span->only_if_aborted = false;
		scan->advanced = true;
		report(scan, span);
	}
	if (fate == FATE_RUNNING)
		leave_behind(scan, span, span->from);
	return fate != FATE_RUNNING && !(fate == FATE_MINE && span->only_if_aborted);
}

static bool
goes_before(const Span *a, const Span *b)
{
	if (LANE_PRIORITY(a->lane) != LANE_PRIORITY(b->lane))
		return LANE_PRIORITY(a->lane) > LANE_PRIORITY(b->lane);
	return a->from < b->from;
}

static void
visit_spans(WindowScan *scan, Span *spans, int count)
{
	for (;;)
	{
		Span *best = NULL;
		Span *second = NULL;

		for (Span *span = spans; span < spans + count; span++)
		{
			if (span->from > span->to || !is_wanted(scan, span))
				continue;
			if (best == NULL || goes_before(span, best))
			{
				second = best;
				best = span;
			}
			else if (second == NULL || goes_before(span, second))
				second = span;
		}
		if (best == NULL)
			return;

		/* Spans are read in step only within a priority. */
		for (const Span *span = spans; span < spans + count; span++)
			if (span->from <= span->to && span->lane != best->lane)
				leave_behind(scan, span, span->from);

		bool has_rival = second && LANE_PRIORITY(second->lane) == LANE_PRIORITY(best->lane);

		visit_span(scan, best, has_rival ? second->from : PG_INT64_MAX);
	}
}

/* The caller has locked the storage. */
void
nominate(Oid storage, Nomination *nomination)
{
	Span spans[LANES + WINDOW_SPANS];
	WindowScan scan;
	int open = 0;

	nomination->next_due = NEVER;
	scan.storage = storage;
	scan.nomination = nomination;
	scan.first_left = PG_INT64_MAX;
	scan.passed_count = 0;
	scan.advanced = false;
	scan.blocked_in_use = 0;
	scan.began_at = window_stamp(storage);
	storage_open_cursor(&scan.by_lane, storage, ROW_LANE);

	int count = window_copy(storage, spans);

	for (int i = 0; i < count; i++)
	{
		if (spans[i].from == 0 && !spans[i].of_stream)
			skip_to_first_row(&scan, &spans[i]);
		if (is_open(&scan, &spans[i]))
			spans[open++] = spans[i];
	}
	visit_spans(&scan, spans, open);
	cursor_close(&scan.by_lane);
}
