/*
 * stream.c
 *	  The ids under which streams are indexed.
 */
#include "postgres.h"

#include "message/ids.h"
#include "message/stream.h"

/* Each band has streams of its own, so that a receive steps over no other band's rows. */
pg_uuid_t
stream_in_band(pg_uuid_t stream, Band band)
{
	stream.data[6] ^= band << 4;
	return stream;
}

/* A timer and an Error have streams of their own, to overtake in (SYS-2). */
pg_uuid_t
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

/* The transmitter's view of the table: one stream for each address and priority. */
pg_uuid_t
channel_of(const text *address, int priority)
{
	pg_uuid_t channel = id_of_key(0, address);

	channel.data[UUID_LEN - 1] = (unsigned char) priority;
	return channel;
}
