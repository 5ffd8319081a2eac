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
	ROW_COUNT,
	ROW_SERVICE,
	ROW_POSITION,
	ROW_ENQUEUED_AT,
	ROW_MESSAGE_ID,
	ROW_STREAM,
	ROW_SEQUENCE,
	ROW_HELD_UNTIL,
	ROW_EXPIRES_AT,
	ROW_DUE_AT,
	ROW_ATTEMPTS,
	ROW_WAS_CUT,
	ROW_CONTRACT,
	ROW_TYPE,
	ROW_KEY,
	ROW_TAG,
	ROW_HEADERS,
	ROW_BODIES,
	ROW_FORGIVEN,
	ROW_COLUMNS,

	/* The transmission table has these after the bodies. */
	ROW_CHANNEL = ROW_BODIES + 1,
	ROW_ADDRESS,
	ROW_TO_SERVICE,
	ROW_FROM_SERVICE,
	ROW_TO_BROKER,
	ROW_FROM_BROKER,
	ROW_DELIVER_AT,
	ROW_HOPS,
	ROW_PRIORITY_BY_RULE,
	ROW_SENDER,
	ROW_IS_AUTHORIZED,
	ROW_REASON,
	TRANSMISSION_COLUMNS
};

/* What a stored message is there for */
typedef enum Band
{
	BAND_READY,
	BAND_DELAYED, /* in the transmission table: without an address to go to */
	BAND_LEASED,
	BAND_RECEIVED, /* this and the next are kept by retention (QUE-3) */
	BAND_SENT,
	BAND_PAST,	 /* the queue's history */
	BAND_LAPSED, /* only the id of a post whose lease ended without its holder */
	BANDS
} Band;

/* In each band, a lane holds one priority's messages that have a stream, or those that have none.
 */
#define LANES ((MAX_PRIORITY + 1) * 2)
#define LANE(priority, unkeyed) ((int16) ((priority) *2 + (unkeyed)))
#define LANE_PRIORITY(lane) ((lane) % LANES / 2)
#define LANE_IS_UNKEYED(lane) ((lane) % 2 == 1)
#define LANE_BAND(lane) ((Band) ((lane) / LANES))
#define LANE_IN_BAND(lane, band) ((int16) ((lane) % LANES + (band) *LANES))

#define SEQUENCE_ERROR (-1)
#define SEQUENCE_TIMER (-2)
#define SEQUENCE_NONE (-3) /* a post */
#define SEQUENCE_NEXT (-4) /* to be taken from the sender's endpoint when written */

/* Where a message in the transmission table is going.  Ids are zero where there is none. */
typedef struct Waybill
{
	text *address; /* NULL while it is held */
	text *to_service;
	text *from_service;
	text *reason; /* why it is held, where that cannot be worked out again */
	Oid sender;	  /* a role, or invalid for the broker itself */
	pg_uuid_t to_broker;
	pg_uuid_t from_broker;
	TimestampTz deliver_at;
	int16 hops;
	bool priority_by_rule; /* the far side's rules decide */
	bool is_authorized;	   /* the sender was seen to have USAGE on the server */
} Waybill;

/* What the messages in one row have in common.  NULL names stand for DEFAULT. */
typedef struct Envelope
{
	Oid storage;
	int32 service_id;
	int16 lane;
	pg_uuid_t stream;		/* the receiving handle or a key's group; zero in an unkeyed lane */
	TimestampTz expires_at; /* or 0 */
	TimestampTz due_at;		/* when it leaves a band other than the ready one, or 0 */
	text *contract;
	text *type;
	text *key;
	text *tag;
	struct varlena *headers;
	const Waybill *waybill; /* only in the transmission table */
} Envelope;

typedef struct Message
{
	const Envelope *envelope;
	Body body;
	bytea *body_value; /* the body as a value that may be compressed, if one is at hand */
	pg_uuid_t id;
	int64 position;
	int64 sequence;
	TimestampTz enqueued_at;
	TimestampTz held_until; /* or 0 */
	int32 attempts;			/* never falls, so that with the id it names one lease */
	int32 forgiven;			/* those of them that do not count toward max_attempts */
	int32 ordinal;			/* its place in the send buffer */
} Message;

/* Writes rows to one storage table, and then tells its readers of them. */
typedef struct Writer
{
	Inserter inserter;
	TimestampTz first_due;
	bool has_leases;
	int64 first[LANES];
	int64 last[LANES];
} Writer;

extern Relation storage_open(Oid storage);
extern void storage_open_cursor(Cursor *cursor, Oid storage, int index_column);
extern bool envelope_equal(const Envelope *a, const Envelope *b);
extern Envelope *envelope_copy(const Envelope *envelope, Size *bytes);
extern bool message_has_type(const Message *message, const char *type);

extern void writer_begin(Writer *writer, Oid storage);
extern void writer_add(Writer *writer, const Message *messages, int count, int per_row, bool cut);
extern void writer_finish(Writer *writer);
extern void rows_write(const Message *messages, int count, int per_row, bool cut);
extern bool storage_delete(Cursor *row, bool wait, TransactionId *holder);
extern Message *row_unpack(Cursor *cursor, int *count);
extern Message *row_unpack_to_pass_on(Cursor *cursor, int *count);
extern pg_uuid_t stream_in_band(pg_uuid_t stream, Band band);
extern pg_uuid_t row_stream(const Cursor *row);
extern bool row_has_expired(const Cursor *row);
extern Message *messages_in_band(const Message *messages, int count, Band band, TimestampTz due_at);

/* waybill.c */
extern bool waybill_equal(const Waybill *a, const Waybill *b);
extern Waybill *waybill_copy(const Waybill *waybill, Size *bytes);
extern pg_uuid_t channel_of(const text *address, int priority);
extern void waybill_write(const Envelope *envelope, pg_uuid_t *channel, Row *row);
extern Waybill *waybill_read(const Cursor *row);

#define ROW_POSITION_OF(cursor) DatumGetInt64((cursor)->values[ROW_POSITION])
#define ROW_LANE_OF(cursor) DatumGetInt16((cursor)->values[ROW_LANE])
#define ROW_COUNT_OF(cursor) DatumGetInt16((cursor)->values[ROW_COUNT])
#define ROW_BAND_OF(cursor) LANE_BAND(ROW_LANE_OF(cursor))
#define ROW_STREAM_OF(cursor) DatumGetUUIDP((cursor)->values[ROW_STREAM]) /* as it is indexed */
#define ROW_INTEGER_OF(cursor, column) \
	((cursor)->nulls[column] ? 0 : DatumGetInt32((cursor)->values[column]))
#define ROW_TIME_OF(cursor, column) \
	((cursor)->nulls[column] ? 0 : DatumGetTimestampTz((cursor)->values[column]))

static inline bool
queue_keeps(const Queue *queue, Band band)
{
	return band <= BAND_LEASED || (band == BAND_PAST ? queue->history != 0 : queue->retention);
}

/* Since it was last redriven or replayed */
static inline int
message_failures(const Message *message)
{
	return message->attempts - message->forgiven;
}

static inline bool
message_is_post(const Message *message)
{
	return message->sequence == SEQUENCE_NONE;
}

#endif
