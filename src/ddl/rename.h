/*
 * rename.h
 *	  Following a queue's routine when it, or its schema, gets another name.
 */
#ifndef BROKER_DDL_RENAME_H
#define BROKER_DDL_RENAME_H

#include "nodes/pg_list.h"

extern List *routines_note(const Node *statement);
extern void routines_follow(const List *followed);

#endif
