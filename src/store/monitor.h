/*
 * monitor.h
 *	  A queue's monitor: who waits on it, and whether it needs a reader (ACT-2).
 */
#ifndef BROKER_MONITOR_H
#define BROKER_MONITOR_H

#include "lib/ilist.h"

#include "catalog/definitions.h"
#include "wait_events.h"

struct QueueState;

typedef enum Settings
{
	SETTINGS_UNKNOWN,
	SETTINGS_REQUESTED,
	SETTINGS_KNOWN
} Settings;

typedef struct Monitor
{
	/* These two pin the state, and outlast a reset. */
	int readers;
	int sleepers;

	int takers;		 /* the sleepers that would take any message */
	slist_head line; /* those of them that are woken one at a time */
	uint64 changes;

	/* The keeper copies these from the queue's definition. */
	Settings settings;
	uint32 redefinitions;
	Oid role;
	int max_readers;
	bool notifies;

	TimestampTz start_at;	/* when to start a reader, or NEVER */
	TimestampTz not_before; /* back-off after readers that got nowhere */
	int setbacks;
	TimestampTz notify_at; /* when to send queue_activation, or NEVER */
	bool notified;		   /* nobody has received since a reader or a notification was asked for */

	TimestampTz due_at; /* of the first stored row that waits for a time, or NEVER */

	TimestampTz last_empty;
	TimestampTz last_found;
	TimestampTz last_activated;
} Monitor;

/* What a transaction that has ended did to a queue */
typedef struct Wake
{
	bool aborted;
	bool arrived;
	bool redefined;
	bool concerns_all; /* who wait, though there may be no message */
} Wake;

/*
 * Set in a reader while its routine runs its own loop.  It is asked before a call
 * that would take any of a queue's messages, and again before that call sleeps.
 * It may end the process, or return true to have the call find nothing.
 */
extern bool (*monitor_interrupt_hook)(Oid storage, bool would_sleep);

static inline bool
monitor_interrupts(Oid storage, bool would_sleep)
{
	return monitor_interrupt_hook != NULL && monitor_interrupt_hook(storage, would_sleep);
}

extern void monitor_reset(struct QueueState *state);
extern bool monitor_has_plans(const Monitor *monitor);
extern void monitor_consider(struct QueueState *state, const Wake *wake);
extern void monitor_wake(Oid storage, const Wake *wake);
extern void monitors_wake_database(void);
extern void monitors_stand_down(Oid database);
extern void monitor_note_due(Oid storage, TimestampTz due);
extern void monitor_note_receive(Oid storage, bool found);
extern void monitor_give_up(Oid storage);
extern void monitor_pass_on(Oid storage);
extern uint64 monitor_changes(Oid storage);
extern void monitor_sleep(Oid storage, uint64 changes, bool takes_any, TimestampTz until,
						  BrokerWait wait);
extern long milliseconds_until(TimestampTz time);

#endif
