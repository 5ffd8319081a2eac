/*
 * queue.h
 *	  Queues: a view that users name and grant on, and a table behind it.
 */
#ifndef BROKER_DDL_QUEUE_H
#define BROKER_DDL_QUEUE_H

#include "ddl/object.h"

extern const Kind queue_kind;

#endif
