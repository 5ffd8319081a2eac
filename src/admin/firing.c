/*
 * firing.c
 *	  Firing due rows so that one that fails stops no other.
 */
#include "postgres.h"

#include "utils/memutils.h"
#include "utils/rel.h"

#include "admin/firing.h"
#include "admin/stuck.h"
#include "shmem/agenda.h"
#include "store/buffer.h"
#include "subtransaction.h"
#include "table/cursor.h"

/* On a full disk every row fails, and the reports must not fill another. */
#define REPORTS_PER_TRANSACTION 10

typedef struct Attempt
{
	Firing *firing;
	Cursor *row;
	bool has_fired;
	ErrorData *error;
} Attempt;

/* The cursor outlives this subtransaction, and so must not keep what is opened in it. */
static void
fire_and_write(void *argument)
{
	Attempt *attempt = argument;
	Cursor row = *attempt->row;

	row.companion = NULL;
	attempt->has_fired = attempt->firing->fire(attempt->firing->queue, &row);
	cursor_close_companion(&row);
	buffer_flush();
}

static void
record(void *argument)
{
	const Attempt *attempt = argument;

	attempt->firing->record(attempt->firing->queue, attempt->row, attempt->error);
}

static void
report(Attempt *attempt)
{
	ErrorData *error = attempt->error;
	ItemPointer tid = &attempt->row->tuple->t_self;

	error->context = psprintf("the keeper, at the due row (%u,%u) of table \"broker.%s\"",
							  ItemPointerGetBlockNumber(tid), ItemPointerGetOffsetNumber(tid),
							  RelationGetRelationName(attempt->row->heap));
	ereport(WARNING, errcode(error->sqlerrcode),
			errmsg("broker passed a due row that it could not process: %s", error->message),
			error->detail ? errdetail_internal("%s", error->detail) : 0,
			errcontext("%s", error->context));

	/* This may fail for the same reason, and then the log must do. */
	subtransaction_try(record, attempt);
}

/* What an earlier row left in the send buffer is written first, so that it is not blamed here. */
static void
fire_alone(Attempt *attempt)
{
	buffer_flush();
	attempt->error = subtransaction_try(fire_and_write, attempt);
	if (attempt->error == NULL)
		return;

	/* Neither is the row's fault. */
	if (attempt->error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
		attempt->error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(attempt->error);
	if (attempt->firing->failures++ < REPORTS_PER_TRANSACTION)
		report(attempt);
}

/* A DueAction, whose argument is a Firing. */
bool
firing_act(Cursor *row, void *argument, TimestampTz *next)
{
	Firing *firing = argument;
	Attempt attempt = {firing, row};
	TimestampTz retry_at = stuck_until(row);

	if (retry_at != 0 && retry_at > GetCurrentTimestamp())
	{
		*next = Min(*next, retry_at);
		return false;
	}

	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker due row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	if (firing->mode == FIRE_SINGLY || retry_at != 0)
		fire_alone(&attempt);
	else
		attempt.has_fired = firing->fire(firing->queue, row);

	bool has_failed = attempt.error != NULL;

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	if (!has_failed && attempt.has_fired)
		return true;
	retry_at = has_failed ? stuck_add(row) : GetCurrentTimestamp() + RETRY_WHEN_BUSY_MICROSECONDS;
	*next = Min(*next, retry_at);
	return has_failed;
}
