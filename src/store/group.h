/*
 * group.h
 *	  Conversation group locks.
 */
#ifndef BROKER_GROUP_H
#define BROKER_GROUP_H

#include "store/window.h"

typedef enum GroupMode
{
	GROUP_WAIT, /* lock it, waiting if need be */
	GROUP_TRY,	/* lock it if it is free */
	GROUP_PROBE /* only see whether another transaction holds it */
} GroupMode;

typedef struct GroupLock
{
	TableId table; /* TABLE_DIALOG_GROUP or TABLE_KEY_GROUP */
	pg_uuid_t id;
	int32 service_id; /* of a group to be created, or 0; then of the group that was found */

	/* Results */
	ItemPointerData tid;
	bool created;
	bool newly_locked; /* it existed, and this transaction did not hold it */
} GroupLock;

extern bool group_find(GroupLock *group);
extern bool group_lock(GroupLock *group, GroupMode mode, Obstacle *obstacle);
extern void group_create(GroupLock *group);
extern bool group_create_if_absent(GroupLock *group);
extern void group_unlock(GroupLock *group);

#endif
