/*
 * marks.h
 *	  Finding the marks that say which of a row's posts have been cancelled.
 */
#ifndef BROKER_MESSAGE_MARKS_H
#define BROKER_MESSAGE_MARKS_H

#include "table/cursor.h"

extern bool marks_open(Cursor *marks, const Cursor *row);
extern bool marks_add(Bitmapset **cancelled, const Cursor *mark);
extern Bitmapset *marks_of(const Cursor *row);

#endif
