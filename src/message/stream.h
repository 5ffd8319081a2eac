/*
 * stream.h
 *	  The ids under which streams are indexed.
 */
#ifndef BROKER_MESSAGE_STREAM_H
#define BROKER_MESSAGE_STREAM_H

#include "message/message.h"

extern pg_uuid_t stream_in_band(pg_uuid_t stream, Band band);
extern pg_uuid_t indexed_stream(const Message *message);
extern pg_uuid_t channel_of(const text *address, int priority);

#endif
