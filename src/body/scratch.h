/*
 * scratch.h
 *	  Memory for one check, so that checking a batch does not pile up garbage.
 */
#ifndef BROKER_BODY_SCRATCH_H
#define BROKER_BODY_SCRATCH_H

#include "utils/memutils.h"

static inline MemoryContext
scratch_begin(void)
{
	return MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "broker body check", ALLOCSET_DEFAULT_SIZES));
}

/* Frees all but the check's result, which may be NULL. */
static inline char *
scratch_end(MemoryContext caller, const char *problem)
{
	MemoryContext scratch = MemoryContextSwitchTo(caller);
	char *result = problem == NULL ? NULL : pstrdup(problem);

	MemoryContextDelete(scratch);
	return result;
}

#endif
