/*
 * row.c
 *	  Reading packed rows.
 *
 * A row's columns describe its first message, and bodies.c holds the rest.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "message/bodies.h"
#include "message/ids.h"
#include "message/row.h"
#include "message/stream.h"
#include "message/waybill.h"
#include "table/cursor.h"
#include "table/table.h"

Relation
storage_open(Oid storage)
{
	static Oid row_type;
	Relation heap = table_open(storage, NoLock);

	if (heap->rd_att->natts == OUTBOX_COLUMNS && storage == table_oid(TABLE_OUTBOX))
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

static pg_noreturn void
report_corrupt(Relation heap)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("malformed row in table \"broker.%s\"", RelationGetRelationName(heap)));
}

/* The handle or the key's group, as an envelope has it. */
pg_uuid_t
row_stream(const Cursor *row)
{
	pg_uuid_t stream = stream_in_band(*ROW_STREAM_OF(row), ROW_BAND_OF(row));

	return row_has_posts(row) ? stream : id_as(stream, ID_HANDLE);
}

/* No receive may take it; the keeper is about to move it to the dead letters. */
bool
row_has_expired(const Cursor *row)
{
	return !row->nulls[ROW_EXPIRES_AT] && ROW_BAND_OF(row) == BAND_READY &&
		   ROW_TIME_OF(row, ROW_EXPIRES_AT) <= GetCurrentTimestamp();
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
	if (row_kind(cursor) != ROW_OF_UNKEYED_POSTS)
		envelope->stream = row_stream(cursor);
	if (RelationGetDescr(cursor->heap)->natts == OUTBOX_COLUMNS)
		envelope->waybill = waybill_read(cursor);

	Message first = {
		.envelope = envelope,
		.id = *DatumGetUUIDP(values[ROW_MESSAGE_ID]),
		.position = ROW_POSITION_OF(cursor),
		.sequence = row_has_posts(cursor) ? SEQUENCE_NONE : DatumGetInt64(values[ROW_SEQUENCE]),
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
