/*
 * agenda.c
 *	  When each database next needs its keeper, and for what.
 *
 * A database with nothing due has no entry.  If there is no room for one, the
 * launcher is told to go through all databases, as it does when it starts.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "arguments.h"
#include "store/agenda.h"
#include "store/shared.h"

#define MAX_DATABASES 4096

typedef struct Entry
{
	Oid database;
	Latch *keeper;
	TimestampTz due[CHORES];
} Entry;

typedef struct Agenda
{
	LWLock lock;
	Latch *launcher;
	bool overflowed;
	int count;
	Entry entries[MAX_DATABASES];
} Agenda;

static Agenda *agenda;

/* What this transaction will ask for */
static TimestampTz due_at_commit[CHORES];
static bits32 asks_at_commit;

static Size
agenda_size(void)
{
	return sizeof(Agenda);
}

static void
agenda_start(void *memory, bool is_new)
{
	agenda = memory;
	if (is_new)
		shared_lock_init(&agenda->lock);
}

const SharedArea agenda_area = {"broker agenda", agenda_size, agenda_start};

static TimestampTz
earliest(const Entry *entry)
{
	TimestampTz due = NEVER;

	for (int chore = 0; chore < CHORES; chore++)
		due = Min(due, entry->due[chore]);
	return due;
}

static Entry *
find(Oid database)
{
	for (int i = 0; i < agenda->count; i++)
		if (agenda->entries[i].database == database)
			return &agenda->entries[i];
	return NULL;
}

static Entry *
find_or_add(Oid database)
{
	Entry *entry = find(database);

	if (entry != NULL)
		return entry;
	for (int i = 0; i < agenda->count && entry == NULL; i++)
		if (agenda->entries[i].keeper == NULL && earliest(&agenda->entries[i]) == NEVER)
			entry = &agenda->entries[i];
	if (entry == NULL && agenda->count == MAX_DATABASES)
	{
		agenda->overflowed = true;
		return NULL;
	}
	if (entry == NULL)
		entry = &agenda->entries[agenda->count++];
	entry->database = database;
	for (int chore = 0; chore < CHORES; chore++)
		entry->due[chore] = NEVER;
	return entry;
}

void
agenda_request(Oid database, Chore chore, TimestampTz due)
{
	Latch *latch = NULL;

	if (due == NEVER)
		return;

	/* So that the launcher can tell who has waited longest. */
	if (due == 0)
		due = GetCurrentTimestamp();
	LWLockAcquire(&agenda->lock, LW_EXCLUSIVE);

	Entry *entry = find_or_add(database);

	if (entry == NULL || due < entry->due[chore])
		latch = entry && entry->keeper ? entry->keeper : agenda->launcher;
	if (entry != NULL)
		entry->due[chore] = Min(entry->due[chore], due);
	LWLockRelease(&agenda->lock);
	if (latch != NULL)
		SetLatch(latch);
}

void
agenda_request_all(Oid database, TimestampTz due)
{
	for (int chore = 0; chore < CHORES; chore++)
		agenda_request(database, chore, due);
}

void
agenda_at_commit(Chore chore, TimestampTz due)
{
	if (!(asks_at_commit & 1 << chore) || due < due_at_commit[chore])
		due_at_commit[chore] = due;
	asks_at_commit |= 1 << chore;
}

void
agenda_end_transaction(bool committed)
{
	for (int chore = 0; asks_at_commit != 0 && chore < CHORES; chore++)
		if (committed && (asks_at_commit & 1 << chore))
			agenda_request(MyDatabaseId, chore, due_at_commit[chore]);
	asks_at_commit = 0;
}

void
agenda_set_keeper(Oid database, Latch *latch)
{
	LWLockAcquire(&agenda->lock, LW_EXCLUSIVE);

	Entry *entry = latch ? find_or_add(database) : find(database);

	if (entry != NULL)
		entry->keeper = latch;
	LWLockRelease(&agenda->lock);
}

/* Strikes a chore off if it is due, and otherwise lowers *next to its time. */
bool
agenda_take(Chore chore, TimestampTz now, TimestampTz *next)
{
	LWLockAcquire(&agenda->lock, LW_EXCLUSIVE);

	Entry *entry = find(MyDatabaseId);
	bool is_due = entry != NULL && entry->due[chore] <= now;

	if (is_due)
		entry->due[chore] = NEVER;
	else if (entry != NULL)
		*next = Min(*next, entry->due[chore]);
	LWLockRelease(&agenda->lock);
	return is_due;
}

void
agenda_set_launcher(Latch *latch)
{
	LWLockAcquire(&agenda->lock, LW_EXCLUSIVE);
	agenda->launcher = latch;
	LWLockRelease(&agenda->lock);
}

void
agenda_wake_launcher(void)
{
	Latch *launcher = *(Latch *volatile *) &agenda->launcher;

	if (launcher != NULL)
		SetLatch(launcher);
}

/* Walks the databases, each with its earliest chore.  Start with *index at 0. */
bool
agenda_next_database(int *index, Oid *database, TimestampTz *due)
{
	LWLockAcquire(&agenda->lock, LW_SHARED);

	bool found = *index < agenda->count;

	if (found)
	{
		*database = agenda->entries[*index].database;
		*due = earliest(&agenda->entries[(*index)++]);
	}
	LWLockRelease(&agenda->lock);
	return found;
}

/* Whether a request was lost since the last call. */
bool
agenda_overflowed(void)
{
	LWLockAcquire(&agenda->lock, LW_EXCLUSIVE);

	bool overflowed = agenda->overflowed;

	agenda->overflowed = false;
	LWLockRelease(&agenda->lock);
	return overflowed;
}

void
agenda_forget(Oid database)
{
	LWLockAcquire(&agenda->lock, LW_EXCLUSIVE);

	Entry *entry = find(database);

	for (int chore = 0; entry != NULL && chore < CHORES; chore++)
		entry->due[chore] = NEVER;
	LWLockRelease(&agenda->lock);
}
