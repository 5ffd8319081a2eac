/*
 * worker.h
 *	  Background workers: one launcher, a keeper and a transmitter for each
 *	  database that needs them, and the readers of activated queues.
 */
#ifndef BROKER_WORKER_H
#define BROKER_WORKER_H

#include "postmaster/bgworker.h"

#include "catalog/definitions.h"
#include "catalog/routine.h"
#include "store/agenda.h"
#include "store/shared.h"

/* A keeper starts this long before it is needed, so that timers fire on time. */
#define KEEPER_LEAD 100000

/* How long a busy reader or keeper keeps its slot while others wait for one */
#define SLOT_TURN 500000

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

extern bool broker_activation_enabled;
extern int broker_max_readers;
extern int broker_worker_idle_timeout;
extern int broker_notification_timeout;
extern const SharedArea slot_area;

/* slot.c */
extern int slot_reserve(Job job, uint64 *generation);
extern Job slot_attach(void);
extern void slot_cancel(int index);
extern void slot_abandon(int index, uint64 generation);
extern void slots_abandon_unstarted(void);
extern pg_noreturn void slot_exit(void);
extern bool slot_steps_aside(void);
extern void slot_set_queue(int32 queue_id);
extern int slots_count(Oid database, WorkerKind kind);
extern void slots_set_shortage(bool shortage);
extern bool slots_are_short(void);
extern TimestampTz slots_short_since(void);
extern void database_pause(Oid database);
extern void database_resume(void);
extern bool database_is_paused(Oid database);

/* launcher.c */
extern void launcher_register(void);

/* session.c */
typedef void (*Work)(void *argument);

extern void worker_connect(Job job);
extern void worker_check_interrupts(void);
extern ErrorData *worker_try(Work work, void *argument);
extern void worker_transaction(Work work, void *argument);
extern void worker_start_timeout(void);
extern void worker_stop_timeout(void);
extern void worker_drop_leftovers(void);
extern TimestampTz worker_rest(void);

/* handler.c */
typedef struct Handling
{
	int limit; /* how many messages the next transaction takes */
	int taken; /* by the present one */
	bool has_culprit;
	pg_uuid_t culprit; /* the message whose call is under way, or has failed */
	int64 culprit_position;
} Handling;

extern void handler_note_set_constraints(void);
extern bool handler_run(const Queue *queue, const Routine *routine, Handling *handling,
						TimestampTz *next_due);

/* procedure.c */
extern void procedure_call(const Routine *routine);

/* utility.c */
extern void utility_hook_init(void);

#endif
