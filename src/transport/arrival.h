/*
 * arrival.h
 *	  What becomes of a row that has crossed a link: delivered, forwarded or rejected.
 */
#ifndef BROKER_TRANSPORT_ARRIVAL_H
#define BROKER_TRANSPORT_ARRIVAL_H

#include "message/message.h"

extern void row_arrives(const Message *messages, int count, int32 place, StringInfo rejections);

#endif
