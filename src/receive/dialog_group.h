/*
 * dialog_group.h
 *	  Taking the messages of a group of dialogs, whose lock is held (RCV-3).
 */
#ifndef BROKER_RECEIVE_DIALOG_GROUP_H
#define BROKER_RECEIVE_DIALOG_GROUP_H

#include "dialog/side.h"
#include "receive/dequeue.h"

extern void take_dialog_group(Dequeue *request, const GroupLock *group, const Endpoint *first,
							  int64 near, Obstacle *obstacle);
extern void obstacle_note_possible_move(const Side *side, Obstacle *obstacle);

#endif
