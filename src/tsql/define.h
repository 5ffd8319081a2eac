/*
 * define.h
 *	  The definitions that are more than one call with the statement's arguments.
 */
#ifndef BROKER_TSQL_DEFINE_H
#define BROKER_TSQL_DEFINE_H

#include "tsql/run.h"

extern void run_define_collection(Run *run);
extern void run_alter_queue(Run *run);
extern void run_alter_service(Run *run);
extern void run_create_notification(Run *run);
extern void run_drop_notification(Run *run);

#endif
