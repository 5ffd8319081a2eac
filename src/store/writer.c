/*
 * writer.c
 *	  Packing messages into rows, and deleting rows.
 */
#include "postgres.h"

#include "message/bodies.h"
#include "message/ids.h"
#include "message/message.h"
#include "message/row.h"
#include "message/stream.h"
#include "message/waybill.h"
#include "shmem/agenda.h"
#include "shmem/failure.h"
#include "shmem/head.h"
#include "shmem/window.h"
#include "store/touch.h"
#include "store/writer.h"
#include "table/write.h"
#include "values.h"

/* Leaves room in a page for the other columns and the headers of page and tuple. */
#define ROW_BYTES (BLCKSZ - 192)
#define WAYBILL_BYTES 256 /* as a rule; a longer one makes the row go out of line */

/* Whether the row that starts with first can describe message, as its nth. */
static inline bool
can_follow(const Message *first, const Message *message, int n)
{
	const Message *previous = message - 1;

	return message->position > previous->position &&
		   message->position - first->position < IDS_PER_BASE &&
		   id_share_base(&first->id, &message->id) &&
		   id_offset(&message->id) > id_offset(&previous->id) &&
		   (message_is_post(first)
				? message_is_post(message)
				: first->sequence >= 0 && message->sequence == first->sequence + n) &&
		   message->enqueued_at == first->enqueued_at && message->attempts == first->attempts &&
		   message->forgiven == first->forgiven && message->held_until == 0 &&
		   envelope_equal(first->envelope, message->envelope);
}

static void
write_row(Writer *writer, const Message *messages, int count, Size bytes, bool cut)
{
	const Message *first = &messages[0];
	const Envelope *envelope = first->envelope;
	bytea *bodies = bodies_to_column(messages, count, bytes);
	Band band = LANE_BAND(envelope->lane);
	TimestampTz due = band == BAND_READY ? envelope->expires_at : envelope->due_at;
	pg_uuid_t stream = indexed_stream(first);
	pg_uuid_t channel;
	Row row;

	row_set(&row, ROW_LANE, Int16GetDatum(envelope->lane), true);
	row_set(&row, ROW_COUNT, Int16GetDatum(count), true);
	row_set(&row, ROW_WAS_CUT, BoolGetDatum(cut), true);
	row_set(&row, ROW_SERVICE, Int32GetDatum(envelope->service_id), true);
	row_set(&row, ROW_POSITION, Int64GetDatum(first->position), true);
	row_set(&row, ROW_ENQUEUED_AT, TimestampTzGetDatum(first->enqueued_at), true);
	row_set_pointer(&row, ROW_MESSAGE_ID, &first->id);
	row_set_pointer(&row, ROW_STREAM, LANE_IS_UNKEYED(envelope->lane) ? NULL : &stream);
	row_set(&row, ROW_SEQUENCE, Int64GetDatum(first->sequence), !message_is_post(first));
	row_set(&row, ROW_HELD_UNTIL, TimestampTzGetDatum(first->held_until), first->held_until != 0);
	row_set(&row, ROW_EXPIRES_AT, TimestampTzGetDatum(envelope->expires_at),
			envelope->expires_at != 0);
	row_set(&row, ROW_DUE_AT, TimestampTzGetDatum(due), due != 0);
	row_set(&row, ROW_ATTEMPTS, Int32GetDatum(first->attempts), first->attempts != 0);
	row_set_pointer(&row, ROW_CONTRACT, envelope->contract);
	row_set_pointer(&row, ROW_TYPE, envelope->type);
	row_set_pointer(&row, ROW_KEY, envelope->key);
	row_set_pointer(&row, ROW_TAG, envelope->tag);
	row_set_pointer(&row, ROW_HEADERS, envelope->headers);
	row_set_pointer(&row, ROW_BODIES, bodies);
	if (envelope->waybill != NULL)
		waybill_write(envelope, &channel, &row);
	else
		row_set(&row, ROW_FORGIVEN, Int32GetDatum(first->forgiven), first->forgiven != 0);
	inserter_add(&writer->inserter, &row);
	if (bodies != first->body_value)
		pfree(bodies);
	tally_stored(envelope->storage, band, count);

	if (!LANE_IS_UNKEYED(envelope->lane))
		head_note_arrival(envelope->storage, &stream, first->position);
	if (envelope->waybill != NULL)
	{
		if (envelope->waybill->address != NULL)
			head_note_arrival(envelope->storage, &channel, first->position);
		agenda_at_commit(envelope->waybill->address ? CHORE_TRANSMIT : CHORE_PARKED,
						 first->held_until);
		return;
	}
	if (due != 0)
		writer->first_due = Min(writer->first_due, due);
	writer->has_leases |= band == BAND_LEASED && !LANE_IS_UNKEYED(envelope->lane);
	if (band != BAND_READY)
		return;
	if (writer->last[envelope->lane] == 0 || first->position < writer->first[envelope->lane])
		writer->first[envelope->lane] = first->position;
	writer->last[envelope->lane] = Max(writer->last[envelope->lane], first->position);
}

/* The caller has locked the storage, and must call writer_finish. */
void
writer_begin(Writer *writer, Oid storage)
{
	inserter_begin(&writer->inserter, storage_open(storage), false);
	writer->first_due = NEVER;
	writer->has_leases = false;
	memset(writer->last, 0, sizeof(writer->last));
}

/* Packs as many consecutive messages into each row as fit, up to per_row. */
void
writer_add(Writer *writer, const Message *messages, int count, int per_row, bool cut)
{
	while (count > 0)
	{
		const Message *first = &messages[0];

		Size extra =
			envelope_extra_bytes(first->envelope) + (first->envelope->waybill ? WAYBILL_BYTES : 0);
		Size bytes = MAX_PREFIX_BYTES + first->body.length;
		int n = 1;

		/* Failures are recorded in a row's columns, so a failed message has a row to itself. */
		int limit =
			message_failures(first) != 0 || first->held_until != 0 ? 1 : Min(count, per_row);

		while (n < limit &&
			   extra + bytes + MAX_PREFIX_BYTES_IN_PAGE + messages[n].body.length <= ROW_BYTES &&
			   can_follow(first, &messages[n], n))
			bytes += MAX_PREFIX_BYTES_IN_PAGE + messages[n++].body.length;

		CHECK_FOR_INTERRUPTS();
		write_row(writer, messages, n, bytes, cut);
		messages += n;
		count -= n;
	}
}

void
writer_finish(Writer *writer)
{
	Oid storage = RelationGetRelid(writer->inserter.heap);
	Touch *touch = transaction_touch(storage);

	touch->first_due = Min(touch->first_due, writer->first_due);
	if (writer->has_leases)
		failures_note_leases(storage, true);
	window_announce(storage, writer->first, writer->last);
	inserter_end(&writer->inserter);
	table_close(writer->inserter.heap, NoLock);
	CommandCounterIncrement();
}

/* For messages that have their positions already. */
void
rows_write(const Message *messages, int count, int per_row, bool cut)
{
	Writer writer;

	if (count == 0)
		return;
	writer_begin(&writer, messages[0].envelope->storage);
	writer_add(&writer, messages, count, per_row, cut);
	writer_finish(&writer);
}

/* Deletes the cursor's row.  False if it is gone, or if another has it and we may not wait. */
bool
storage_delete(Cursor *row, bool wait, TransactionId *holder)
{
	Counts *change = tally_change(RelationGetRelid(row->heap));

	if (!relation_delete(row->heap, &row->tuple->t_self, wait, holder))
		return false;
	if (ROW_BAND_OF(row) < TALLIED_BANDS)
		change->stored[ROW_BAND_OF(row)] -= ROW_COUNT_OF(row);
	return true;
}
