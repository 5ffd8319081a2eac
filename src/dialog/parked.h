/*
 * parked.h
 *	  Parking a dialog's messages until they can go on (SND-7).
 */
#ifndef BROKER_DIALOG_PARKED_H
#define BROKER_DIALOG_PARKED_H

#include "dialog/deliver.h"

extern void destination_in_outbox(Side *side, Destination *to);
extern bool parked_send_on(Side *side, Destination *to);
extern TimestampTz parked_retry(bool after_commit);
extern const char *side_outbox_status(const Side *side);

#endif
