/*
 * row.c
 *	  Packing messages into rows, and unpacking them.
 *
 * A row's columns describe its first message.  For each message, "bodies" then
 * holds the distance of its position and id from the first's, one more than the
 * length of its body (0 for none), and the body.  Both numbers are base-128
 * varints, low digits first.  Sequence numbers within a row are consecutive.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "arguments.h"
#include "store/head.h"
#include "store/row.h"
#include "store/window.h"

/* Leaves room in a page for the other columns and the headers of page and tuple. */
#define ROW_BYTES (BLCKSZ - 192)
#define MAX_PREFIX_BYTES 8

Relation
storage_open(Oid storage)
{
	static Oid row_type;
	Relation heap = table_open(storage, NoLock);

	if (unlikely(heap->rd_rel->reloftype != row_type || !OidIsValid(row_type)))
		row_type = get_rel_type_id(table_oid(COMPOSITE_PACKED_ROW));
	if (heap->rd_rel->reloftype != row_type || heap->rd_rel->relkind != RELKIND_RELATION ||
		heap->rd_tableam != GetHeapamTableAmRoutine() || heap->rd_att->natts != ROW_COLUMNS)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("table \"broker.%s\" does not have the shape of a queue's storage",
					   RelationGetRelationName(heap)));
	return heap;
}

bool
envelope_equal(const Envelope *a, const Envelope *b)
{
	return a == b ||
		   (id_equal(&a->stream, &b->stream) && a->storage == b->storage && a->lane == b->lane &&
			a->service_id == b->service_id && text_equal(a->type, b->type) &&
			text_equal(a->contract, b->contract) && text_equal(a->key, b->key) &&
			text_equal(a->tag, b->tag) && text_equal(a->headers, b->headers));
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

static inline char *
put_varint(char *out, uint32 value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (char) (value | 0x80);
	*out++ = (char) value;
	return out;
}

static pg_noreturn void
report_corrupt(Relation heap)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("malformed row in table \"broker.%s\"", RelationGetRelationName(heap)));
}

static inline bool
get_varint(const char **in, const char *end, uint32 *value)
{
	*value = 0;
	for (int shift = 0; shift < 32 && *in < end; shift += 7)
	{
		uint8 digit = *(*in)++;

		*value |= (uint32) (digit & 0x7f) << shift;
		if (digit < 0x80)
			return true;
	}
	return false;
}

/* Whether the row that starts with first can describe message, as its nth. */
static inline bool
can_follow(const Message *first, const Message *message, int n)
{
	int64 distance = message->position - first->position;
	pg_uuid_t id = id_plus(first->id, distance);

	return distance > 0 && distance < IDS_PER_BASE && id_equal(&id, &message->id) &&
		   message->sequence == first->sequence + (message_is_post(first) ? 0 : n) &&
		   message->enqueued_at == first->enqueued_at && message->attempts == 0 &&
		   message->held_until == 0 && envelope_equal(first->envelope, message->envelope);
}

static void
write_row(Relation heap, const Message *messages, int count, Size bytes, bool cut)
{
	const Message *first = &messages[0];
	const Envelope *envelope = first->envelope;
	bytea *bodies = palloc(VARHDRSZ + bytes);
	char *out = VARDATA(bodies);
	Row row;

	for (int i = 0; i < count; i++)
	{
		Body body = messages[i].body;

		out = put_varint(out, (uint32) (messages[i].position - first->position));
		out = put_varint(out, body.data ? body.length + 1 : 0);
		if (body.data != NULL)
			memcpy(out, body.data, body.length);
		out += body.length;
	}
	SET_VARSIZE(bodies, out - (char *) bodies);

	row_set(&row, ROW_LANE, Int16GetDatum(envelope->lane), true);
	row_set(&row, ROW_WAS_CUT, BoolGetDatum(cut), true);
	row_set(&row, ROW_SERVICE, Int32GetDatum(envelope->service_id), true);
	row_set(&row, ROW_POSITION, Int64GetDatum(first->position), true);
	row_set(&row, ROW_ENQUEUED_AT, TimestampTzGetDatum(first->enqueued_at), true);
	row_set_pointer(&row, ROW_MESSAGE_ID, &first->id);
	row_set_pointer(&row, ROW_STREAM, LANE_IS_UNKEYED(envelope->lane) ? NULL : &envelope->stream);
	row_set(&row, ROW_SEQUENCE, Int64GetDatum(first->sequence), !message_is_post(first));
	row_set(&row, ROW_HELD_UNTIL, TimestampTzGetDatum(first->held_until), first->held_until != 0);
	row_set(&row, ROW_ATTEMPTS, Int32GetDatum(first->attempts), first->attempts != 0);
	row_set_pointer(&row, ROW_CONTRACT, envelope->contract);
	row_set_pointer(&row, ROW_TYPE, envelope->type);
	row_set_pointer(&row, ROW_KEY, envelope->key);
	row_set_pointer(&row, ROW_TAG, envelope->tag);
	row_set_pointer(&row, ROW_HEADERS, envelope->headers);
	row_set_pointer(&row, ROW_BODIES, bodies);
	relation_insert(heap, &row, false);
	pfree(bodies);
}

void
writer_begin(Writer *writer, Oid storage)
{
	writer->heap = storage_open(storage);
	memset(writer->last, 0, sizeof(writer->last));
}

/* Packs as many consecutive messages into each row as fit, up to per_row. */
void
writer_add(Writer *writer, const Message *messages, int count, int per_row, bool cut)
{
	while (count > 0)
	{
		const Message *first = &messages[0];
		int lane = first->envelope->lane;
		Size extra = envelope_extra_bytes(first->envelope);
		Size bytes = MAX_PREFIX_BYTES + first->body.length;
		int n = 1;

		/* Failures are recorded in a row's columns, so a failed message has a row to itself. */
		int limit = first->attempts != 0 || first->held_until != 0 ? 1 : Min(count, per_row);

		/* Within a page, neither varint exceeds two bytes. */
		while (n < limit && extra + bytes + 4 + messages[n].body.length <= ROW_BYTES &&
			   can_follow(first, &messages[n], n))
			bytes += 4 + messages[n++].body.length;

		CHECK_FOR_INTERRUPTS();
		write_row(writer->heap, messages, n, bytes, cut);
		if (!LANE_IS_UNKEYED(lane))
			head_note_arrival(RelationGetRelid(writer->heap), &first->envelope->stream,
							  first->position);
		if (lane < LANES)
		{
			if (writer->last[lane] == 0 || first->position < writer->first[lane])
				writer->first[lane] = first->position;
			writer->last[lane] = Max(writer->last[lane], first->position);
		}
		messages += n;
		count -= n;
	}
}

void
writer_finish(Writer *writer)
{
	window_announce(RelationGetRelid(writer->heap), writer->first, writer->last);
	table_close(writer->heap, NoLock);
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

static struct varlena *
column_copy(Cursor *cursor, int column)
{
	return cursor->nulls[column] ? NULL : PG_DETOAST_DATUM_COPY(cursor->values[column]);
}

/* The messages of the cursor's row, in the current memory context. */
Message *
row_unpack(Cursor *cursor, int *count)
{
	const Datum *values = cursor->values;
	const bool *nulls = cursor->nulls;
	int16 lane = ROW_LANE_OF(cursor);

	if (nulls[ROW_MESSAGE_ID] || nulls[ROW_BODIES] || lane < 0 || lane >= LANES_END ||
		nulls[ROW_STREAM] != LANE_IS_UNKEYED(lane))
		report_corrupt(cursor->heap);

	Envelope *envelope = palloc(sizeof(Envelope));

	*envelope = (Envelope){
		.storage = RelationGetRelid(cursor->heap),
		.service_id = DatumGetInt32(values[ROW_SERVICE]),
		.lane = lane,
		.contract = column_copy(cursor, ROW_CONTRACT),
		.type = column_copy(cursor, ROW_TYPE),
		.key = column_copy(cursor, ROW_KEY),
		.tag = column_copy(cursor, ROW_TAG),
		.headers = column_copy(cursor, ROW_HEADERS),
	};
	if (!nulls[ROW_STREAM])
		envelope->stream = *ROW_STREAM_OF(cursor);

	Message first = {
		.envelope = envelope,
		.id = *DatumGetUUIDP(values[ROW_MESSAGE_ID]),
		.position = ROW_POSITION_OF(cursor),
		.sequence = nulls[ROW_SEQUENCE] ? SEQUENCE_NONE : DatumGetInt64(values[ROW_SEQUENCE]),
		.enqueued_at = DatumGetTimestampTz(values[ROW_ENQUEUED_AT]),
		.held_until = nulls[ROW_HELD_UNTIL] ? 0 : DatumGetTimestampTz(values[ROW_HELD_UNTIL]),
		.attempts = nulls[ROW_ATTEMPTS] ? 0 : DatumGetInt32(values[ROW_ATTEMPTS]),
	};
	bytea *bodies = column_copy(cursor, ROW_BODIES);
	const char *in = VARDATA(bodies);
	const char *end = in + VARSIZE(bodies) - VARHDRSZ;
	int capacity = 1;
	Message *messages = palloc(sizeof(Message));
	int n = 0;

	do
	{
		uint32 distance;
		uint32 length;

		if (!get_varint(&in, end, &distance) || !get_varint(&in, end, &length) ||
			distance >= IDS_PER_BASE || n == IDS_PER_BASE || length > end - in + 1)
			report_corrupt(cursor->heap);
		if (n == capacity)
			messages = repalloc(messages, (capacity *= 8) * sizeof(Message));

		Message *message = &messages[n];

		*message = first;
		message->id = id_plus(first.id, distance);
		message->position += distance;
		message->sequence += message_is_post(&first) ? 0 : n;
		if (length > 0)
			message->body = (Body){in, (int) length - 1};
		in += message->body.length;
		n++;
	} while (in < end);

	*count = n;
	return messages;
}
