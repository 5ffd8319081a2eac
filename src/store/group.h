/*
 * group.h
 *	  Conversation group locks.
 */
#ifndef BROKER_STORE_GROUP_H
#define BROKER_STORE_GROUP_H

#include "datatype/timestamp.h"

#include "shmem/lock_table.h"

/* Why a row cannot be taken now.  With neither an xid nor a time, anyone may try again. */
typedef struct Obstacle
{
	bool present;
	TransactionId xid;
	TimestampTz until;
} Obstacle;

typedef enum GroupMode
{
	GROUP_WAIT, /* lock it, waiting if need be */
	GROUP_TRY,	/* lock it if it is free */
	GROUP_PROBE /* only see whether another transaction holds it */
} GroupMode;

extern void group_lock(GroupLock *group, GroupMode mode, Obstacle *obstacle);
extern bool group_is_ours(const GroupLock *group);
extern void group_unlock(GroupLock *group);
extern void group_locks_prepare(void);
extern void group_locks_forget(void);

#endif
