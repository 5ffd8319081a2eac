/*
 * stuck.h
 *	  The due rows that this keeper has failed to fire, and when it tries each again.
 */
#ifndef BROKER_ADMIN_STUCK_H
#define BROKER_ADMIN_STUCK_H

#include "datatype/timestamp.h"

#include "table/cursor.h"

extern TimestampTz stuck_add(const Cursor *row);
extern TimestampTz stuck_until(const Cursor *row);
extern TimestampTz stuck_last_retry(void);

#endif
