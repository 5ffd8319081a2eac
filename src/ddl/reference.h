/*
 * reference.h
 *	  Keeping an object from being dropped while another refers to it (DDL-1).
 */
#ifndef BROKER_DDL_REFERENCE_H
#define BROKER_DDL_REFERENCE_H

#include "catalog/definitions.h"
#include "compat.h"

extern const char *dropped_view_name; /* for errors, while the rest of its queue is removed */
extern const char *object_name(TableId table, const Row *row);
extern bool object_lock(TableId table, Datum name, LockTupleMode mode, Row *row);
extern void object_await_creation(TableId table, Datum name);
extern void object_refer(TableId table, const char *name);
extern int compare_names(const ListCell *a, const ListCell *b);
extern void refer_to_each_once(TableId table, List *names);
extern const Queue *object_refer_to_queue(Oid relation);
extern List *objects_referring(TableId table, int column, Datum name);
extern pg_noreturn void report_in_use(TableId table, const Row *row, const char *detail);

#endif
