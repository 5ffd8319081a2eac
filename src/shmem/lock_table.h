/*
 * lock_table.h
 *	  The slots in shared memory that name the holders of groups.
 */
#ifndef BROKER_SHMEM_LOCK_TABLE_H
#define BROKER_SHMEM_LOCK_TABLE_H

#include "access/transam.h"
#include "storage/itemptr.h"
#include "utils/uuid.h"

#include "shmem/shared.h"

typedef struct GroupLock
{
	pg_uuid_t id;
	bool of_key; /* users choose the ids of dialogs' groups, so these are kept apart */

	/* Results */
	bool newly_locked;	 /* this transaction did not hold it */
	ItemPointerData row; /* if that took a row */
} GroupLock;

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

extern const SharedArea lock_table_area;
extern LockView lock_table_look(const GroupLock *group);
extern bool lock_table_take(const LockView *view, const GroupLock *group);
extern void lock_table_release(const GroupLock *group);

#endif
