/*
 * convert.h
 *	  Turn an argument of any type into a body.
 */
#ifndef BROKER_BODY_CONVERT_H
#define BROKER_BODY_CONVERT_H

#include "body/body.h"

/* Results may point into the value, or are in the current memory context */
extern Body body_from_argument(FunctionCallInfo fcinfo, int argument);
extern Body *bodies_from_argument(FunctionCallInfo fcinfo, int argument, int *count);

#endif
