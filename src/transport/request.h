/*
 * request.h
 *	  A link's requests, which wait to be sent until the transmitter has committed.
 */
#ifndef BROKER_TRANSPORT_REQUEST_H
#define BROKER_TRANSPORT_REQUEST_H

#include "transport/sender.h"

extern void sender_request(Sender *sender, const StringInfoData *message, Request request);
extern void sender_begin_request(const Sender *sender, StringInfo message, RequestKind kind);

#endif
