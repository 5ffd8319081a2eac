/*
 * keeper.h
 *	  What the keeper's files share.
 */
#ifndef BROKER_KEEPER_H
#define BROKER_KEEPER_H

#include "store/agenda.h"
#include "worker/worker.h"

/* keeper.c */
extern void chore_again(Chore chore, TimestampTz due);
extern bool chore_attempt(Chore chore, Work work, void *argument);

/* queue_chores.c */
extern void chore_survey(void);
extern void chore_monitors(void);
extern void chore_due_rows(void);
extern void chore_failures(void);

#endif
