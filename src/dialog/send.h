/*
 * send.h
 *	  Sending on a dialog.
 */
#ifndef BROKER_DIALOG_SEND_H
#define BROKER_DIALOG_SEND_H

#include "dialog/deliver.h"

extern void destination_open(Side *side, Destination *to);
extern void send_system_message(Side *side, Destination *to, const char *type, Body body);

#endif
