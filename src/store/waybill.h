/*
 * waybill.h
 *	  The columns that only the transmission table has.
 */
#ifndef BROKER_STORE_WAYBILL_H
#define BROKER_STORE_WAYBILL_H

#include "catalog/cursor.h"
#include "store/message.h"

extern void waybill_write(const Envelope *envelope, pg_uuid_t *channel, Row *row);
extern Waybill *waybill_read(const Cursor *row);

#endif
