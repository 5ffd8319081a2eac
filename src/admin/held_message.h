/*
 * held_message.h
 *	  What transmission_queue shows of a row, and to whom.
 */
#ifndef BROKER_ADMIN_HELD_MESSAGE_H
#define BROKER_ADMIN_HELD_MESSAGE_H

#include "message/message.h"
#include "table/cursor.h"

extern bool held_row_is_shown(const Cursor *row, const char **status);
extern Datum held_message_datum(TupleDesc descriptor, const Message *message, const char *status);

#endif
