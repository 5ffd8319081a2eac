/*
 * guard.h
 *	  Recognizing the conditions that ask whether an object exists.
 */
#ifndef BROKER_TSQL_GUARD_H
#define BROKER_TSQL_GUARD_H

#include "tsql/tree.h"

extern const char *const guard_views[GUARD_VIEWS];
extern Term *guard_from_query(Position at, List *sources, Term *where);
extern Term *guard_from_null_test(Term *operand);
extern bool guard_is_understood(const Term *condition);

#endif
