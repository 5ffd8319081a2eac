/*
 * side.h
 *	  Finding and locking one end of a dialog, and its group (LCK-1).
 */
#ifndef BROKER_DIALOG_SIDE_H
#define BROKER_DIALOG_SIDE_H

#include "store/endpoint.h"
#include "store/group.h"

/* One end of a dialog, with its queue locked */
typedef struct Side
{
	Endpoint endpoint;
	const Service *service;
	const Queue *queue;
} Side;

extern bool side_find(const pg_uuid_t *handle, LOCKMODE mode, Side *side);
extern void side_require(const pg_uuid_t *handle, Side *side);
extern bool side_lock(Side *side, GroupMode mode, GroupLock *group, Obstacle *obstacle);
extern void side_open(const pg_uuid_t *handle, Side *side);
extern pg_noreturn void side_report_state(const Side *side, DialogState state, const char *action);
extern Envelope side_envelope(const Side *side);
extern void group_join(const pg_uuid_t *id, const Service *service);
extern bool try_lock_endpoint(const Endpoint *endpoint);
extern bool side_is_locked(const Side *side);

#endif
