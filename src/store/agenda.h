/*
 * agenda.h
 *	  When each database next needs its keeper, and for what.
 */
#ifndef BROKER_AGENDA_H
#define BROKER_AGENDA_H

#include "storage/latch.h"
#include "utils/timestamp.h"

typedef enum Chore
{
	CHORE_SURVEY,	/* look at every queue, as after a restart */
	CHORE_MONITORS, /* attend to the monitors that ask for it */
	CHORE_DEADLINES,
	CHORE_DUE_ROWS, /* delays, leases, expiry and history */
	CHORE_FAILURES,
	CHORE_TRANSMISSION,
	CHORE_UPKEEP,
	CHORES
} Chore;

extern void agenda_request(Oid database, Chore chore, TimestampTz due);
extern void agenda_request_all(Oid database, TimestampTz due);
extern void agenda_at_commit(Chore chore, TimestampTz due);
extern void agenda_end_transaction(bool committed);

/* For the keeper */
extern void agenda_set_keeper(Oid database, Latch *latch);
extern bool agenda_take(Chore chore, TimestampTz now, TimestampTz *next);

/* For the launcher */
extern void agenda_set_launcher(Latch *latch);
extern void agenda_wake_launcher(void);
extern bool agenda_next_database(int *index, Oid *database, TimestampTz *due);
extern bool agenda_overflowed(void);
extern void agenda_forget(Oid database);

#endif
