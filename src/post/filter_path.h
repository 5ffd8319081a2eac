/*
 * filter_path.h
 *	  Whether a filter, or a part of one, looks at the body.
 */
#ifndef BROKER_POST_FILTER_PATH_H
#define BROKER_POST_FILTER_PATH_H

#include "utils/jsonpath.h"

extern bool filter_reads_body(const JsonPathItem *item);
extern JsonPath *filter_part(const JsonPath *filter, const JsonPathItem *item);

#endif
