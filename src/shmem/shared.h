/*
 * shared.h
 *	  Reserving shared memory.
 */
#ifndef BROKER_SHMEM_SHARED_H
#define BROKER_SHMEM_SHARED_H

#include "storage/lwlock.h"

/* The memory is zeroed before start runs. */
typedef struct SharedArea
{
	const char *name;
	Size (*size)(void);
	void (*start)(void *memory, bool is_new);
	const char *lock_name; /* the wait event of the locks that start initializes, if any */
} SharedArea;

extern void shared_areas_register(const SharedArea *const *areas);
extern void shared_lock_init(LWLock *lock);

#endif
