/*
 * transmission.h
 *	  Holding a dialog's messages until they can go on (SND-7).
 */
#ifndef BROKER_DIALOG_TRANSMISSION_H
#define BROKER_DIALOG_TRANSMISSION_H

#include "dialog/deliver.h"

extern void transmission_begin(Side *side, Destination *to);
extern bool transmission_drain(Side *side, Destination *to);
extern TimestampTz transmission_retry(bool after_commit);
extern const char *transmission_status(const Side *side);

#endif
