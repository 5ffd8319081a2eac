/*
 * exists.h
 *	  Answering guards.  Like SQL Server's, they see what the caller's views show.
 */
#ifndef BROKER_TSQL_EXISTS_H
#define BROKER_TSQL_EXISTS_H

#include "tsql/run.h"

extern Oid notification_queue(const char *name);
extern bool condition_holds(Run *run, const Term *condition);

#endif
