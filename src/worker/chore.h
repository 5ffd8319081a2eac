/*
 * chore.h
 *	  Doing a chore of the keeper's, or putting it off.
 */
#ifndef BROKER_WORKER_CHORE_H
#define BROKER_WORKER_CHORE_H

#include "worker/session.h"

extern void chore_again(Chore chore, TimestampTz due);
extern bool chore_attempt(Chore chore, Work work, void *argument);

#endif
