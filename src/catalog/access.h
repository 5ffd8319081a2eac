/*
 * access.h
 *	  Who may do what.  The privileges are PostgreSQL's own, on a queue's view.
 */
#ifndef BROKER_CATALOG_ACCESS_H
#define BROKER_CATALOG_ACCESS_H

#include "nodes/parsenodes.h"

#include "catalog/definitions.h"

extern bool broker_preloaded;
extern void broker_enter(bool writes);
extern bool relation_permits(Oid relation, Oid role, AclMode any_of);
extern bool queue_permits(const Queue *queue, Oid role, AclMode any_of);
extern bool queue_may_watch(const Queue *queue, AclMode any_of);
extern void queue_check_privilege(const Queue *queue, Oid role, AclMode mode);
extern void relation_check_privilege(const char *noun, Oid relation, Oid role, AclMode mode);
extern void relation_check_owner(const char *noun, Oid relation);
extern Oid database_owner(void);
extern bool is_database_owner(void);
extern void check_database_owner(const char *action);
extern void run_sql_as(Oid role, const char *sql);

#endif
