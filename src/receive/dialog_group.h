/*
 * dialog_group.h
 *	  Taking the messages of a group of dialogs, whose lock is held (RCV-3).
 */
#ifndef BROKER_RECEIVE_DIALOG_GROUP_H
#define BROKER_RECEIVE_DIALOG_GROUP_H

#include "receive/dequeue.h"
#include "store/endpoint.h"

extern void take_dialog_group(Dequeue *request, const pg_uuid_t *group, const Endpoint *first,
							  int64 near, Obstacle *obstacle);

#endif
