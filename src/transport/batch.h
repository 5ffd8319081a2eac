/*
 * batch.h
 *	  Claiming batches for a link, sending them, and settling them when answered.
 */
#ifndef BROKER_TRANSPORT_BATCH_H
#define BROKER_TRANSPORT_BATCH_H

#include "transport/sender.h"

extern void batches_load(Sender *sender, const Link *link);
extern bool batches_pending(Sender *sender);
extern void batches_send(Sender *sender);
extern void batch_acknowledged(Sender *sender, StringInfo reply);

#endif
