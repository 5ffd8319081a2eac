/*
 * owner.h
 *	  The owners of the objects that are not relations.
 */
#ifndef BROKER_DDL_OWNER_H
#define BROKER_DDL_OWNER_H

#include "table/table.h"

extern void check_may_create(void);
extern void check_owner_column(TableId table, const Row *row);
extern void owner_reassign(Oid from, Oid to);

#endif
