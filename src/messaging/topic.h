/*
 * topic.h
 *	  Publishing to a topic's subscribers, all in the poster's transaction.
 */
#ifndef BROKER_MESSAGING_TOPIC_H
#define BROKER_MESSAGING_TOPIC_H

#include "messaging/target.h"

extern bool topic_publish(const Service *topic, const Post *post, Body body, PostId *id);

#endif
