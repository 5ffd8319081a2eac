/*
 * routine.h
 *	  Finding the routine that a queue's activation names.
 */
#ifndef BROKER_CATALOG_ROUTINE_H
#define BROKER_CATALOG_ROUTINE_H

#include "nodes/pg_list.h"

typedef enum RoutineStyle
{
	ROUTINE_OWN_LOOP,
	ROUTINE_PER_MESSAGE,
	ROUTINE_PER_BATCH
} RoutineStyle;

typedef struct Routine
{
	Oid oid;
	RoutineStyle style;
} Routine;

extern List *parse_qualified_name(const char *what, const char *name);
extern Oid routine_named(const char *name);
extern char *routine_qualified_name(Oid routine);
extern bool routine_find(const char *name, Routine *routine);
extern bool routine_find_again(const char *name, Routine *routine);

#endif
