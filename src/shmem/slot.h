/*
 * slot.h
 *	  The workers that are running or starting, and the databases they must avoid.
 */
#ifndef BROKER_SHMEM_SLOT_H
#define BROKER_SHMEM_SLOT_H

#include "compat.h"
#include "shmem/agenda.h"

/* How long a busy reader or keeper keeps its slot while others wait for one */
#define SLOT_TURN_MICROSECONDS 500000

/* What a worker was started for */
typedef struct Job
{
	WorkerKind kind;
	Oid database;
	Oid storage; /* this and the role are for a reader */
	Oid role;
} Job;

typedef struct Slot
{
	bool in_use;
	uint64 generation;
	pid_t pid; /* 0 until the worker has started */
	Job job;
	int32 queue_id;
	bool is_dismissed; /* terminated, because its database is needed */
} Slot;

extern const SharedArea slot_area;
extern int slot_reserve(Job job, uint64 *generation);
extern Job slot_attach(void);
extern pg_noreturn void slot_exit(void);
extern bool slot_steps_aside(void);
extern void slot_cancel(int index);
extern void slot_abandon(int index, uint64 generation);
extern void slots_abandon_unstarted(void);
extern void slot_set_queue(int32 queue_id);
extern int slots_count(Oid database, WorkerKind kind);
extern void slots_set_shortage(bool shortage);
extern TimestampTz slots_short_since(void);
extern bool slots_are_short(void);
extern void database_pause(Oid database);
extern void database_resume(void);
extern bool database_is_paused(Oid database);
extern bool readers_are_ruled_out(void);

#endif
