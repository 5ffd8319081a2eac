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
	pg_uuid_t id;
	bool of_key; /* users choose the ids of dialogs' groups, so these are kept apart */

	/* Results */
	bool newly_locked;	 /* this transaction did not hold it */
	ItemPointerData row; /* if that took a row */
} GroupLock;

extern void group_lock(GroupLock *group, GroupMode mode, Obstacle *obstacle);
extern bool group_is_ours(const GroupLock *group);
extern void group_unlock(GroupLock *group);
extern void group_locks_prepare(void);
extern void group_locks_forget(void);

/* lock_table.c */
#define SLOTS_PER_BUCKET 7

typedef struct LockSlot
{
	pg_uuid_t id;
	FullTransactionId holder; /* the slot is free once it has ended */
	Oid database;
	bool of_key;
} LockSlot;

/* What a group's bucket held at one moment */
typedef struct LockView
{
	struct LockBucket *bucket;
	uint32 version;
	int slot;			  /* the group's, or a free one, or -1 */
	TransactionId holder; /* of the group's slot, if it has not ended */
	bool may_have_rows;
} LockView;

extern int broker_group_lock_slots;

extern LockView lock_table_look(const GroupLock *group);
extern bool lock_table_claim(const LockView *view, const GroupLock *group);
extern void lock_table_release(const GroupLock *group);

#endif
