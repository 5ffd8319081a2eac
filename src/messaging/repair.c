/*
 * repair.c
 *	  What an operator does to a queue's messages: redrive and purge.
 *
 * Neither waits: a message whose group another transaction holds is left alone.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "arguments.h"
#include "messaging/dequeue.h"
#include "store/buffer.h"
#include "store/scan.h"

typedef struct Repair
{
	const Queue *queue;
	const pg_uuid_t *id; /* or NULL for any */
	int64 count;
} Repair;

static Repair
repair_begin(FunctionCallInfo fcinfo)
{
	broker_enter(true);

	const Queue *queue = queue_lock(REQUIRED_OID(0), RowExclusiveLock);

	queue_check_privilege(queue, GetUserId(), ACL_DELETE);
	buffer_flush();
	return (Repair){queue};
}

/* The message keeps its count of attempts, so that an old note does not hold it again. */
static void
release_hold(Cursor *row, void *argument)
{
	Repair *repair = argument;
	pg_uuid_t group;
	int count;

	if (row->nulls[ROW_HELD_UNTIL] ||
		DatumGetTimestampTz(row->values[ROW_HELD_UNTIL]) <= GetCurrentTimestamp() ||
		(repair->id != NULL && !id_equal(repair->id, DatumGetUUIDP(row->values[ROW_MESSAGE_ID]))) ||
		claim_row(repair->queue, row, &group) != CLAIM_LOCKED)
		return;

	Message *messages = row_remove(row, &count);

	if (messages == NULL)
		return;
	messages[0].held_until = 0;
	rows_write(messages, count, count, true);
	repair->count++;
}

PG_FUNCTION_INFO_V1(broker_redrive);
Datum
broker_redrive(PG_FUNCTION_ARGS)
{
	Repair repair = repair_begin(fcinfo);
	Oid storage = repair.queue->storage;
	Note notes[MAX_NOTES];
	int noted = failures_copy_notes(storage, notes);

	repair.id = argument_id_or_any(fcinfo, 1);
	for (int i = 0; i < noted; i++)
		poison_record(repair.queue, &notes[i], NULL);
	storage_each_row(storage, release_hold, &repair);
	window_release_holds(storage);
	PG_RETURN_INT64(repair.count + dead_letters_redrive(repair.queue, repair.id));
}

static void
purge_row(Cursor *row, void *argument)
{
	Repair *repair = argument;
	pg_uuid_t group;
	Claim claim = ROW_LANE_OF(row) < LANES ? claim_row(repair->queue, row, &group) : CLAIM_BUSY;
	int count = 0;

	if (claim != CLAIM_BUSY)
		row_remove(row, &count);
	if (claim == CLAIM_LOCKED)
		repair->count += count;
}

PG_FUNCTION_INFO_V1(broker_purge);
Datum
broker_purge(PG_FUNCTION_ARGS)
{
	Repair repair = repair_begin(fcinfo);

	storage_each_row(repair.queue->storage, purge_row, &repair);
	window_release_holds(repair.queue->storage);
	PG_RETURN_INT64(repair.count);
}
