/*
 * own_loop.h
 *	  Getting a reader back from a routine that runs its own receive loop.
 */
#ifndef BROKER_RECEIVE_OWN_LOOP_H
#define BROKER_RECEIVE_OWN_LOOP_H

#include "datatype/timestamp.h"

typedef enum LoopState
{
	LOOP_NONE,
	LOOP_STARTING,
	LOOP_RUNNING,
	LOOP_ASKED
} LoopState;

extern void own_loop_begin(Oid storage, TimestampTz reader_started);
extern bool own_loop_end(void);
extern LoopState own_loop_state(void);
extern void own_loop_note_empty(void);
extern bool own_loop_must_end(Oid storage, bool would_sleep);

#endif
