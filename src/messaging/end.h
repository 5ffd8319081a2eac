/*
 * end.h
 *	  Ending a dialog.
 */
#ifndef BROKER_MESSAGING_END_H
#define BROKER_MESSAGING_END_H

#include "messaging/side.h"

extern void dialog_end(Side *side, int32 error_code, const char *description);

#endif
