/*
 * topic.h
 *	  Publishing to a topic's subscribers, all in the poster's transaction.
 */
#ifndef BROKER_POST_TOPIC_H
#define BROKER_POST_TOPIC_H

#include "post/target.h"

extern bool topic_publish(const Service *topic, const Post *post, Body body, PostId *id);

#endif
