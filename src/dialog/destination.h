/*
 * destination.h
 *	  Where a dialog's next message goes: to the far side, over a route, or parked.
 */
#ifndef BROKER_DIALOG_DESTINATION_H
#define BROKER_DIALOG_DESTINATION_H

#include "dialog/deliver.h"

extern void destination_find(const Side *side, bool is_first, LOCKMODE mode, Destination *to);

#endif
