/*
 * shared.c
 *	  Reserving shared memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "shmem/shared.h"

static const SharedArea *const *registered;
static const SharedArea *starting;
static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static void
request_areas(void)
{
	if (next_request_hook != NULL)
		next_request_hook();
	for (const SharedArea *const *area = registered; *area != NULL; area++)
	{
		RequestAddinShmemSpace(CACHELINEALIGN((*area)->size()));

		/* Only its tranche is used, whose name every process then knows. */
		if ((*area)->lock_name != NULL)
			RequestNamedLWLockTranche((*area)->lock_name, 1);
	}
}

static void
start_areas(void)
{
	if (next_startup_hook != NULL)
		next_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	for (const SharedArea *const *area = registered; *area != NULL; area++)
	{
		bool found;
		void *memory = ShmemInitStruct((*area)->name, (*area)->size(), &found);

		if (!found)
			memset(memory, 0, (*area)->size());
		starting = *area;
		(*area)->start(memory, !found);
	}
	LWLockRelease(AddinShmemInitLock);
}

/* Takes a list that ends with NULL. */
void
shared_areas_register(const SharedArea *const *areas)
{
	registered = areas;
	next_request_hook = shmem_request_hook;
	shmem_request_hook = request_areas;
	next_startup_hook = shmem_startup_hook;
	shmem_startup_hook = start_areas;
}

/* For an area's start function */
void
shared_lock_init(LWLock *lock)
{
	LWLockInitialize(lock, GetNamedLWLockTranche(starting->lock_name)->lock.tranche);
}
