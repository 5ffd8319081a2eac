/*
 * rejection.h
 *	  What becomes of a row once the far side has answered for it.
 */
#ifndef BROKER_TRANSPORT_REJECTION_H
#define BROKER_TRANSPORT_REJECTION_H

#include "table/cursor.h"

extern void row_answered(Cursor *row, const List *rejections);

#endif
