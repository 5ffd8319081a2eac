/*
 * row.c
 *	  Packing messages into rows, and unpacking them.
 *
 * A row's columns describe its first message, and bodies.c holds the rest.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "arguments.h"
#include "store/agenda.h"
#include "store/bodies.h"
#include "store/head.h"
#include "store/transaction.h"
#include "store/window.h"

/* Leaves room in a page for the other columns and the headers of page and tuple. */
#define ROW_BYTES (BLCKSZ - 192)
#define WAYBILL_BYTES 256 /* as a rule; a longer one makes the row go out of line */

Relation
storage_open(Oid storage)
{
	static Oid row_type;
	Relation heap = table_open(storage, NoLock);

	if (heap->rd_att->natts == TRANSMISSION_COLUMNS && storage == table_oid(TABLE_TRANSMISSION))
		return heap;
	if (unlikely(heap->rd_rel->reloftype != row_type || !OidIsValid(row_type)))
		row_type = get_rel_type_id(table_oid(COMPOSITE_PACKED_ROW));
	if (heap->rd_rel->reloftype != row_type || heap->rd_rel->relkind != RELKIND_RELATION ||
		heap->rd_tableam != GetHeapamTableAmRoutine() || heap->rd_att->natts != ROW_COLUMNS)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("table \"broker.%s\" does not have the shape of a queue's storage",
					   RelationGetRelationName(heap)));
	return heap;
}

void
storage_open_cursor(Cursor *cursor, Oid storage, int index_column)
{
	Relation heap = storage_open(storage);

	cursor_open(cursor, heap, index_column);
	table_close(heap, NoLock);
}

bool
envelope_equal(const Envelope *a, const Envelope *b)
{
	return a == b || (id_equal(&a->stream, &b->stream) && a->storage == b->storage &&
					  a->lane == b->lane && a->service_id == b->service_id &&
					  a->expires_at == b->expires_at && a->due_at == b->due_at &&
					  text_equal(a->type, b->type) && text_equal(a->contract, b->contract) &&
					  text_equal(a->key, b->key) && text_equal(a->tag, b->tag) &&
					  text_equal(a->headers, b->headers) && waybill_equal(a->waybill, b->waybill));
}

static Size
varlena_size(const struct varlena *value)
{
	return value ? INTALIGN(VARSIZE_ANY(value)) : 0;
}

static Size
envelope_extra_bytes(const Envelope *envelope)
{
	return varlena_size(envelope->contract) + varlena_size(envelope->type) +
		   varlena_size(envelope->key) + varlena_size(envelope->tag) +
		   varlena_size(envelope->headers);
}

Envelope *
envelope_copy(const Envelope *envelope, Size *bytes)
{
	*bytes = sizeof(Envelope) + envelope_extra_bytes(envelope);

	Envelope *copy = palloc(*bytes);
	struct varlena **parts[] = {&copy->contract, &copy->type, &copy->key, &copy->tag,
								&copy->headers};
	char *next = (char *) (copy + 1);

	*copy = *envelope;
	if (envelope->waybill != NULL)
		copy->waybill = waybill_copy(envelope->waybill, bytes);
	for (int i = 0; i < lengthof(parts); i++)
	{
		if (*parts[i] == NULL)
			continue;
		*parts[i] = memcpy(next, *parts[i], VARSIZE_ANY(*parts[i]));
		next += varlena_size(*parts[i]);
	}
	return copy;
}

bool
message_has_type(const Message *message, const char *type)
{
	const text *own = message->envelope->type;

	return own != NULL && VARSIZE_ANY_EXHDR(own) == strlen(type) &&
		   memcmp(VARDATA_ANY(own), type, strlen(type)) == 0;
}

static pg_noreturn void
report_corrupt(Relation heap)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("malformed row in table \"broker.%s\"", RelationGetRelationName(heap)));
}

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

/* Each band has streams of its own, so that a receive steps over no other band's rows. */
pg_uuid_t
stream_in_band(pg_uuid_t stream, Band band)
{
	stream.data[6] ^= band << 4;
	return stream;
}

/* A timer and an Error have streams of their own, to overtake in (SYS-2). */
static pg_uuid_t
indexed_stream(const Message *message)
{
	const Envelope *envelope = message->envelope;

	if (LANE_BAND(envelope->lane) != BAND_READY)
		return stream_in_band(envelope->stream, LANE_BAND(envelope->lane));
	if (envelope->waybill == NULL &&
		(message->sequence == SEQUENCE_TIMER || message->sequence == SEQUENCE_ERROR))
		return id_as(envelope->stream,
					 message->sequence == SEQUENCE_TIMER ? ID_TIMER_STREAM : ID_ERROR_STREAM);
	return envelope->stream;
}

/* The handle or the key's group, as an envelope has it. */
pg_uuid_t
row_stream(const Cursor *row)
{
	pg_uuid_t stream = stream_in_band(*ROW_STREAM_OF(row), ROW_BAND_OF(row));

	return row->nulls[ROW_SEQUENCE] ? stream : id_as(stream, ID_HANDLE);
}

/* No receive may take it; the keeper is about to move it to the dead letters. */
bool
row_has_expired(const Cursor *row)
{
	return !row->nulls[ROW_EXPIRES_AT] && ROW_BAND_OF(row) == BAND_READY &&
		   ROW_TIME_OF(row, ROW_EXPIRES_AT) <= GetCurrentTimestamp();
}

/* Copies messages of one row, which keep their positions, for another band. */
Message *
messages_in_band(const Message *messages, int count, Band band, TimestampTz due_at)
{
	Envelope *envelope = palloc(sizeof(Envelope));
	Message *copies = palloc(count * sizeof(Message));

	*envelope = *messages[0].envelope;
	envelope->lane = LANE_IN_BAND(envelope->lane, band);
	envelope->due_at = due_at;
	for (int i = 0; i < count; i++)
	{
		copies[i] = messages[i];
		copies[i].envelope = envelope;
	}
	return copies;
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
		agenda_at_commit(envelope->waybill->address ? CHORE_TRANSMIT : CHORE_TRANSMISSION,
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

/* Deletes the cursor's row.  False if it is gone, or if it is held and we may not wait. */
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

static struct varlena *
column_copy(Cursor *cursor, int column)
{
	return cursor->nulls[column] ? NULL : PG_DETOAST_DATUM_COPY(cursor->values[column]);
}

static Message *
unpack(Cursor *cursor, int *count, bool leaves_compressed)
{
	const Datum *values = cursor->values;
	const bool *nulls = cursor->nulls;
	int16 lane = ROW_LANE_OF(cursor);

	if (nulls[ROW_MESSAGE_ID] || lane < 0 || LANE_BAND(lane) >= BANDS ||
		nulls[ROW_STREAM] != LANE_IS_UNKEYED(lane))
		report_corrupt(cursor->heap);

	Envelope *envelope = palloc(sizeof(Envelope));

	*envelope = (Envelope){
		.storage = RelationGetRelid(cursor->heap),
		.service_id = DatumGetInt32(values[ROW_SERVICE]),
		.lane = lane,
		.expires_at = ROW_TIME_OF(cursor, ROW_EXPIRES_AT),
		.due_at = LANE_BAND(lane) == BAND_READY ? 0 : ROW_TIME_OF(cursor, ROW_DUE_AT),
		.contract = column_copy(cursor, ROW_CONTRACT),
		.type = column_copy(cursor, ROW_TYPE),
		.key = column_copy(cursor, ROW_KEY),
		.tag = column_copy(cursor, ROW_TAG),
		.headers = column_copy(cursor, ROW_HEADERS),
	};
	if (!nulls[ROW_STREAM])
		envelope->stream = row_stream(cursor);
	if (RelationGetDescr(cursor->heap)->natts == TRANSMISSION_COLUMNS)
		envelope->waybill = waybill_read(cursor);

	Message first = {
		.envelope = envelope,
		.id = *DatumGetUUIDP(values[ROW_MESSAGE_ID]),
		.position = ROW_POSITION_OF(cursor),
		.sequence = nulls[ROW_SEQUENCE] ? SEQUENCE_NONE : DatumGetInt64(values[ROW_SEQUENCE]),
		.enqueued_at = DatumGetTimestampTz(values[ROW_ENQUEUED_AT]),
		.held_until = ROW_TIME_OF(cursor, ROW_HELD_UNTIL),
		.attempts = ROW_INTEGER_OF(cursor, ROW_ATTEMPTS),
		.forgiven = envelope->waybill ? 0 : ROW_INTEGER_OF(cursor, ROW_FORGIVEN),
	};
	Message *messages = bodies_from_column(&first, nulls[ROW_BODIES] ? 0 : values[ROW_BODIES],
										   ROW_COUNT_OF(cursor), leaves_compressed);

	if (messages == NULL)
		report_corrupt(cursor->heap);
	*count = ROW_COUNT_OF(cursor);
	return messages;
}

/* The messages of the cursor's row, in the current memory context. */
Message *
row_unpack(Cursor *cursor, int *count)
{
	return unpack(cursor, count, false);
}

/* Likewise, but a lone message has only its body_value: enough to output it or to write it. */
Message *
row_unpack_to_pass_on(Cursor *cursor, int *count)
{
	return unpack(cursor, count, true);
}
