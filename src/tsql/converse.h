/*
 * converse.h
 *	  SEND, RECEIVE and GET CONVERSATION GROUP, and WAITFOR around them.
 */
#ifndef BROKER_TSQL_CONVERSE_H
#define BROKER_TSQL_CONVERSE_H

#include "tsql/run.h"

extern void run_send(Run *run);
extern void run_receive(Run *run);

#endif
