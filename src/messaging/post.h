/*
 * post.h
 *	  One-way messages.
 */
#ifndef BROKER_MESSAGING_POST_H
#define BROKER_MESSAGING_POST_H

#include "messaging/target.h"

extern bool post_one(const Post *post, Body body, PostId *id);
extern Post post_from_arguments(FunctionCallInfo fcinfo, int type_argument);

#endif
