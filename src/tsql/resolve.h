/*
 * resolve.h
 *	  What a script's names mean in this database.
 */
#ifndef BROKER_TSQL_RESOLVE_H
#define BROKER_TSQL_RESOLVE_H

#include "tsql/run.h"

extern char *resolve_fold(const char *name);
extern char *resolve_schema(const char *schema);
extern char *resolve_object(const DottedName *name);
extern bool resolve_can_exist(const DottedName *name);
extern Oid resolve_relation(const DottedName *name);
extern Oid resolve_queue(const DottedName *name);
extern char *resolve_role(const char *name);
extern bool is_current_database(Run *run, const Term *instance);
extern List *query_strings(const char *query, const char *parameter);

#endif
