/*
 * end.h
 *	  Ending a dialog.
 */
#ifndef BROKER_DIALOG_END_H
#define BROKER_DIALOG_END_H

#include "dialog/side.h"

extern void dialog_end(Side *side, int32 error_code, const char *description);

#endif
