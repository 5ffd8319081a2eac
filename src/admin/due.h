/*
 * due.h
 *	  What time has come for: deadlines, and rows that are delayed, leased, expiring or past.
 */
#ifndef BROKER_ADMIN_DUE_H
#define BROKER_ADMIN_DUE_H

#include "catalog/definitions.h"

extern TimestampTz due_rows_fire(const Queue *queue);
extern TimestampTz due_deadlines_fire(void);

#endif
