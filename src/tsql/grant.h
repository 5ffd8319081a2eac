/*
 * grant.h
 *	  GRANT and REVOKE of SEND and RECEIVE, as INSERT and DELETE on a queue.
 */
#ifndef BROKER_TSQL_GRANT_H
#define BROKER_TSQL_GRANT_H

#include "tsql/run.h"

extern void run_grant(Run *run);
extern void check_send_grants(Run *run);

#endif
