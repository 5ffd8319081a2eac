/*
 * row.h
 *	  Messages, and the packed rows that store them.
 */
#ifndef BROKER_ROW_H
#define BROKER_ROW_H

#include "catalog/definitions.h"
#include "store/ids.h"

/* The columns of broker.packed_row */
enum
{
	ROW_LANE,
	ROW_WAS_CUT,
	ROW_SERVICE,
	ROW_POSITION,
	ROW_ENQUEUED_AT,
	ROW_MESSAGE_ID,
	ROW_STREAM,
	ROW_SEQUENCE,
	ROW_HELD_UNTIL,
	ROW_ATTEMPTS,
	ROW_CONTRACT,
	ROW_TYPE,
	ROW_KEY,
	ROW_TAG,
	ROW_HEADERS,
	ROW_BODIES,
	ROW_COLUMNS
};

/*
 * A lane holds the messages of one priority that have a stream, or those that
 * have none.  Retained messages lie in lanes beyond the ready ones.
 */
#define LANES ((MAX_PRIORITY + 1) * 2)
#define LANE(priority, unkeyed) ((int16) ((priority) *2 + (unkeyed)))
#define LANE_PRIORITY(lane) ((lane) % LANES / 2)
#define LANE_IS_UNKEYED(lane) ((lane) % 2 == 1)
#define LANES_RECEIVED LANES
#define LANES_SENT (2 * LANES)
#define LANES_END (3 * LANES)

#define SEQUENCE_ERROR (-1)
#define SEQUENCE_TIMER (-2)
#define SEQUENCE_NONE (-3) /* a post */
#define SEQUENCE_NEXT (-4) /* to be taken from the sender's endpoint when written */

/* What the messages in one row have in common.  NULL names stand for DEFAULT. */
typedef struct Envelope
{
	Oid storage;
	int32 service_id;
	int16 lane;
	pg_uuid_t stream; /* zero in an unkeyed lane */
	text *contract;
	text *type;
	text *key;
	text *tag;
	struct varlena *headers;
} Envelope;

typedef struct Message
{
	const Envelope *envelope;
	Body body;
	pg_uuid_t id;
	int64 position;
	int64 sequence;
	TimestampTz enqueued_at;
	TimestampTz held_until; /* or 0 */
	int32 attempts;
} Message;

/* Writes rows to one storage table, and then tells its readers of them. */
typedef struct Writer
{
	Relation heap;
	int64 first[LANES];
	int64 last[LANES];
} Writer;

extern Relation storage_open(Oid storage);
extern bool envelope_equal(const Envelope *a, const Envelope *b);
extern Envelope *envelope_copy(const Envelope *envelope, Size *bytes);
extern bool message_has_type(const Message *message, const char *type);

extern void writer_begin(Writer *writer, Oid storage);
extern void writer_add(Writer *writer, const Message *messages, int count, int per_row, bool cut);
extern void writer_finish(Writer *writer);
extern void rows_write(const Message *messages, int count, int per_row, bool cut);
extern Message *row_unpack(Cursor *cursor, int *count);

#define ROW_POSITION_OF(cursor) DatumGetInt64((cursor)->values[ROW_POSITION])
#define ROW_LANE_OF(cursor) DatumGetInt16((cursor)->values[ROW_LANE])
#define ROW_STREAM_OF(cursor) DatumGetUUIDP((cursor)->values[ROW_STREAM])

static inline bool
message_is_post(const Message *message)
{
	return message->sequence == SEQUENCE_NONE;
}

#endif
