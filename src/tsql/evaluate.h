/*
 * evaluate.h
 *	  The values of terms, and of variables.
 */
#ifndef BROKER_TSQL_EVALUATE_H
#define BROKER_TSQL_EVALUATE_H

#include "tsql/run.h"

extern Scalar evaluate(Run *run, const Term *term);
extern Scalar evaluate_as(Run *run, const Term *term, DataKind kind);
extern Scalar evaluate_required(Run *run, const Term *term, DataKind kind);
extern void variable_store(Run *run, Variable *variable, Scalar value);
extern bool run_assignment(Run *run, const Assignment *assignment);

#endif
