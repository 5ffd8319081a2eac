/*
 * queue_chores.h
 *	  The keeper's chores that concern one queue at a time.
 */
#ifndef BROKER_WORKER_QUEUE_CHORES_H
#define BROKER_WORKER_QUEUE_CHORES_H

extern void chore_due_rows(void);
extern void chore_survey(void);
extern void chore_monitors(void);
extern void chore_failures(void);

#endif
