/*
 * filter.h
 *	  A subscription's jsonpath filter.
 */
#ifndef BROKER_POST_FILTER_H
#define BROKER_POST_FILTER_H

#include "utils/jsonpath.h"

#include "post/target.h"

/* A post as its filters see it.  The rest is zero until one needs it. */
typedef struct Filtered
{
	const Post *post;
	Body body;
	Datum document;
	const char *body_fault; /* why the document lacks the body */
} Filtered;

/* In this order, "and" is the lesser of two and "or" the greater. */
typedef enum Match
{
	MATCH_NO,
	MATCH_UNDECIDED,
	MATCH_YES
} Match;

extern Match filter_match(const JsonPath *filter, Filtered *message, const char **fault);

#endif
