/*
 * notify.h
 *	  Event notifications (ACT-9, PSN-1).  Only the keeper raises them.
 */
#ifndef BROKER_POST_NOTIFY_H
#define BROKER_POST_NOTIFY_H

#include "catalog/definitions.h"

extern void notify_event(const Queue *queue, QueueEvent event);

#endif
