/*
 * placement.h
 *	  Spreading a remote service's keys over its routes.
 */
#ifndef BROKER_OUTBOX_PLACEMENT_H
#define BROKER_OUTBOX_PLACEMENT_H

#include "nodes/pg_list.h"

extern void placement_write(const char *service, const List *addresses, const List *next);
extern void placement_fix(const text *service);

#endif
