/*
 * marks.h
 *	  Finding the marks that say which of a row's messages have left it.
 */
#ifndef BROKER_MESSAGE_MARKS_H
#define BROKER_MESSAGE_MARKS_H

#include "table/cursor.h"

extern bool marks_add(Bitmapset **marked, const Cursor *mark);
extern Bitmapset *marks_of(Cursor *row, Snapshot snapshot);
extern Cursor *marks_find(Cursor *row, Snapshot snapshot);

#endif
