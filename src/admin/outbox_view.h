/*
 * outbox_view.h
 *	  What transmission_queue shows of a row, and to whom.
 */
#ifndef BROKER_ADMIN_OUTBOX_VIEW_H
#define BROKER_ADMIN_OUTBOX_VIEW_H

#include "message/message.h"
#include "table/cursor.h"

extern bool outbox_row_is_shown(const Cursor *row, const char **status);
extern Datum outbox_message_datum(TupleDesc descriptor, const Message *message, const char *status);

#endif
