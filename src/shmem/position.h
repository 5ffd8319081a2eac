/*
 * position.h
 *	  Handing out positions, which give messages their order.
 */
#ifndef BROKER_SHMEM_POSITION_H
#define BROKER_SHMEM_POSITION_H

#include "shmem/state.h"

extern QueueState *state_lock_primed(Oid storage);
extern int64 positions_take(Oid storage, int count);
extern void positions_skip_range(Oid storage, Oid from);

#endif
