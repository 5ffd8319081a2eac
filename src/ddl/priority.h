/*
 * priority.h
 *	  Priority rules (PRI-1).
 */
#ifndef BROKER_DDL_PRIORITY_H
#define BROKER_DDL_PRIORITY_H

#include "ddl/object.h"

extern const Kind priority_kind;

#endif
