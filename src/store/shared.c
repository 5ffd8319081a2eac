/*
 * shared.c
 *	  Reserving shared memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "store/shared.h"

static const SharedArea *const *registered;
static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static void
request_areas(void)
{
	if (next_request_hook != NULL)
		next_request_hook();
	for (const SharedArea *const *area = registered; *area != NULL; area++)
		RequestAddinShmemSpace(CACHELINEALIGN((*area)->size()));

	/* Requested for its tranche, which names all our locks. */
	RequestNamedLWLockTranche("broker", 1);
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

void
shared_lock_init(LWLock *lock)
{
	LWLockInitialize(lock, GetNamedLWLockTranche("broker")->lock.tranche);
}
