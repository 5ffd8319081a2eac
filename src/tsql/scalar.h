/*
 * scalar.h
 *	  CAST and +, as in SQL Server, except that a string's bytes are UTF-8.
 */
#ifndef BROKER_TSQL_SCALAR_H
#define BROKER_TSQL_SCALAR_H

#include "tsql/run.h"

extern Scalar scalar_cast(Run *run, Position at, Scalar value, DataType type);
extern Scalar scalar_add_integers(Run *run, Position at, Scalar left, Scalar right);
extern Scalar scalar_from_datum(Datum value, bool is_null, Oid type);
extern const char *const scalar_nouns[];

#endif
