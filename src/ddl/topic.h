/*
 * topic.h
 *	  Topics.
 */
#ifndef BROKER_DDL_TOPIC_H
#define BROKER_DDL_TOPIC_H

#include "ddl/object.h"

extern const Kind topic_kind;

#endif
