/*
 * chores.h
 *	  What the keeper does for messaging, beside held messages.
 */
#ifndef BROKER_CHORES_H
#define BROKER_CHORES_H

#include "store/row.h"

/* due.c */
extern TimestampTz due_rows_fire(const Queue *queue);
extern TimestampTz due_deadlines_fire(void);
extern void enqueue_as_post(const Message *message, const Queue *queue);

/* notify.c */
extern void notify_event(const Queue *queue, QueueEvent event);

/* upkeep.c */
typedef struct Sweep
{
	int stage;
	BlockNumber block;
	TimestampTz next_expiry;
} Sweep;

extern bool upkeep_step(Sweep *sweep);

#endif
