/*
 * notification.h
 *	  Defining event notifications (ACT-9, ACT-10).
 */
#ifndef BROKER_DDL_NOTIFICATION_H
#define BROKER_DDL_NOTIFICATION_H

#include "ddl/object.h"

extern const Kind notification_kind;

#endif
