/*
 * queue_options.h
 *	  Checking a queue's options.
 */
#ifndef BROKER_DDL_QUEUE_OPTIONS_H
#define BROKER_DDL_QUEUE_OPTIONS_H

#include "table/table.h"

extern void queue_check_options(Row *row, const Row *old, Oid schema);

#endif
