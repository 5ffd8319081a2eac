/*
 * waybill.h
 *	  The columns that only the outbox has.
 */
#ifndef BROKER_MESSAGE_WAYBILL_H
#define BROKER_MESSAGE_WAYBILL_H

#include "message/message.h"
#include "table/cursor.h"

extern void waybill_write(const Envelope *envelope, pg_uuid_t *channel, Row *row);
extern Waybill *waybill_read(const Cursor *row);

#endif
