/*
 * queue_tally.c
 *	  The numbers in broker.queue_stats.
 */
#include "postgres.h"

#include "funcapi.h"
#include "storage/lmgr.h"

#include "arguments.h"
#include "store/buffer.h"
#include "store/tally.h"

PG_FUNCTION_INFO_V1(broker_queue_tally);
Datum
broker_queue_tally(PG_FUNCTION_ARGS)
{
	broker_enter(false);

	const Queue *queue = catalog_by_id(TABLE_QUEUE, PG_GETARG_INT32(0));
	Oid storage = queue != NULL && queue_may_watch(queue, ACL_SELECT | ACL_INSERT | ACL_DELETE)
					  ? queue->storage
					  : InvalidOid;

	if (!OidIsValid(storage))
		PG_RETURN_NULL();

	/* The lock is given back, so that watching many queues holds up no DDL. */
	Relation heap = try_table_open(storage, AccessShareLock);

	if (heap == NULL)
		PG_RETURN_NULL();
	buffer_flush_for(storage);

	Counts counts = census_counts(storage);
	TimestampTz oldest = census_oldest(storage);
	Datum values[] = {Int64GetDatum(counts.stored[BAND_READY]),
					  TimestampTzGetDatum(oldest),
					  Int64GetDatum(counts.enqueued),
					  Int64GetDatum(counts.dequeued),
					  Int64GetDatum(counts.failed),
					  Int64GetDatum(counts.stored[BAND_DELAYED]),
					  Int64GetDatum(counts.stored[BAND_LEASED])};
	bool nulls[lengthof(values)] = {false, oldest == NEVER};
	TupleDesc descriptor;

	table_close(heap, AccessShareLock);
	get_call_result_type(fcinfo, NULL, &descriptor);
	return HeapTupleGetDatum(heap_form_tuple(descriptor, values, nulls));
}
