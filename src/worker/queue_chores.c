/*
 * queue_chores.c
 *	  The keeper's chores that concern one queue at a time.
 *
 * Each queue gets its own transaction, so that one in trouble holds up no other.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "messaging/chores.h"
#include "messaging/outbox.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "arguments.h"
#include "messaging/dequeue.h"
#include "messaging/poison.h"
#include "store/state.h"
#include "store/trail.h"
#include "worker/keeper.h"

#define RETRY_ROLE (5 * USECS_PER_SEC)
#define RETRY_WHEN_PAUSED USECS_PER_SEC

int broker_notification_timeout;

static List *
storages_that(bool (*needs)(const QueueState *))
{
	List *storages = NIL;
	QueueState *state;
	int index = 0;

	while ((state = state_lock_next(MyDatabaseId, &index)) != NULL)
	{
		Oid storage = needs(state) ? state->storage : InvalidOid;

		state_unlock(state);
		if (OidIsValid(storage))
			storages = lappend_oid(storages, storage);
	}
	return storages;
}

typedef struct Visit
{
	void (*work)(Oid storage, const Queue *queue_or_null);
	Oid storage;
	bool was_busy;
} Visit;

static void
visit_if_free(void *argument)
{
	Visit *visit = argument;

	visit->was_busy = !ConditionalLockRelationOid(visit->storage, RowExclusiveLock);
	if (!visit->was_busy)
		visit->work(visit->storage, queue_of_storage(visit->storage));
}

/* Works on a locked queue, or has the chore asked for again.  It never waits for DDL. */
static bool
visit_queue(Chore chore, void (*work)(Oid, const Queue *), Oid storage)
{
	Visit visit = {work, storage};
	bool succeeded = chore_attempt(chore, visit_if_free, &visit);

	if (visit.was_busy)
		chore_again(chore, GetCurrentTimestamp() + RETRY_WHEN_BUSY);
	return succeeded && !visit.was_busy;
}

/* A reader that cannot connect could not report why. */
static bool
can_connect(const Queue *queue, Oid role)
{
	ErrorData error = {.sqlerrcode = ERRCODE_UNDEFINED_OBJECT,
					   .message = "the role of execute_as no longer exists"};

	if (OidIsValid(role))
	{
		if (object_aclcheck(DatabaseRelationId, MyDatabaseId, role, ACL_CONNECT) == ACLCHECK_OK)
			return true;
		error.sqlerrcode = ERRCODE_INSUFFICIENT_PRIVILEGE;
		error.message = psprintf("role \"%s\" may not connect to database \"%s\"",
								 GetUserNameFromId(role, false), get_database_name(MyDatabaseId));
	}
	activation_error_add(queue, &error, NULL);
	return false;
}

/* Copies a queue's definition to its monitor, and has a reader started if messages wait. */
static void
configure_monitor(Oid storage, const Queue *queue)
{
	QueueState *state = state_lock(storage);
	uint64 changes = state->monitor.changes;
	uint32 definitions = state->monitor.redefinitions;
	TimestampTz next_due = NEVER;

	state_unlock(state);
	AcceptInvalidationMessages();
	queue = queue_of_storage(storage);

	bool is_live = queue != NULL && queue_is_enabled(queue) && instance_is_active();
	bool activates = is_live && queue->activation != NULL && queue->max_readers > 0;
	bool notifies = is_live && queue_has_notification(queue, EVENT_QUEUE_ACTIVATION);
	bool has_work = (activates || notifies) && queue_has_work(queue, &next_due);
	Oid role = activates ? queue_reader_role(queue) : InvalidOid;

	if (activates && has_work && !can_connect(queue, role))
	{
		chore_again(CHORE_MONITORS, GetCurrentTimestamp() + RETRY_ROLE);
		return;
	}

	state = state_lock(storage);

	Monitor *monitor = &state->monitor;

	/* A definition that has changed meanwhile has asked for us again. */
	if (monitor->settings == SETTINGS_REQUESTED && monitor->redefinitions == definitions)
	{
		monitor->settings = activates && !OidIsValid(role) ? SETTINGS_UNKNOWN : SETTINGS_KNOWN;
		monitor->role = role;
		monitor->max_readers = activates ? queue->max_readers : 0;
		monitor->notifies = notifies;
		if (monitor->settings == SETTINGS_KNOWN &&
			(has_work || next_due != NEVER || monitor->changes != changes))
		{
			monitor_consider(state, &(Wake){.aborted = true, .arrived = true});
			return;
		}
	}
	state_unlock(state);
}

static void
charge_crashes(Oid storage, const Queue *queue)
{
	if (queue != NULL)
		poison_charge_crashes(queue);
}

static void
attend_to_monitor(Oid storage)
{
	QueueState *state = state_lock(storage);

	state->monitor.settings = SETTINGS_REQUESTED;
	state_unlock(state);
	if (!trail_has_remains(storage) || visit_queue(CHORE_MONITORS, charge_crashes, storage))
		visit_queue(CHORE_MONITORS, configure_monitor, storage);
}

static void
fire_due_rows(Oid storage, const Queue *queue)
{
	if (queue != NULL && instance_is_active())
		monitor_note_due(storage, due_rows_fire(queue));
}

static void
attend_to_due_rows(Oid storage)
{
	QueueState *state = state_lock(storage);

	state->monitor.due_at = NEVER;
	state_unlock(state);
	if (!visit_queue(CHORE_DUE_ROWS, fire_due_rows, storage))
		monitor_note_due(storage, GetCurrentTimestamp() + USECS_PER_SEC);
}

/* The chore has been struck off, so it is asked for again for those that are not due yet. */
static bool
has_due_rows(const QueueState *state)
{
	bool is_due = state->monitor.due_at <= GetCurrentTimestamp();

	if (!is_due)
		chore_again(CHORE_DUE_ROWS, state->monitor.due_at);
	return is_due;
}

void
chore_due_rows(void)
{
	List *storages = storages_that(has_due_rows);
	ListCell *cell;

	foreach (cell, storages)
		attend_to_due_rows(lfirst_oid(cell));
}

typedef struct Survey
{
	List *monitored;
	List *timed;
} Survey;

static bool
has_timed_rows(Oid storage)
{
	Cursor cursor;

	/* One that DDL has is looked at in a transaction of its own. */
	if (!ConditionalLockRelationOid(storage, AccessShareLock))
		return true;

	bool found = get_rel_name(storage) != NULL;

	if (found)
	{
		storage_open_cursor(&cursor, storage, ROW_DUE_AT);
		found = cursor_next(&cursor);
		cursor_close(&cursor);
	}
	UnlockRelationOid(storage, AccessShareLock);
	return found;
}

static void
survey_queues(void *argument)
{
	Survey *survey = argument;
	const List *queues = catalog_all(TABLE_QUEUE);
	ListCell *cell;

	warn_if_copy();
	if (transmitter_has_work())
		chore_again(CHORE_TRANSMIT, 0);
	foreach (cell, queues)
	{
		const Queue *queue = lfirst(cell);

		if (!OidIsValid(queue->storage))
			continue;

		bool is_monitored =
			queue->activation != NULL || queue_has_notification(queue, EVENT_QUEUE_ACTIVATION);
		bool is_timed = instance_is_active() && has_timed_rows(queue->storage);
		MemoryContext transaction = MemoryContextSwitchTo(MessageContext);

		if (is_monitored)
			survey->monitored = lappend_oid(survey->monitored, queue->storage);
		if (is_timed)
			survey->timed = lappend_oid(survey->timed, queue->storage);
		MemoryContextSwitchTo(transaction);
	}
}

void
chore_survey(void)
{
	Survey survey = {0};
	ListCell *cell;

	chore_attempt(CHORE_SURVEY, survey_queues, &survey);
	foreach (cell, survey.monitored)
		attend_to_monitor(lfirst_oid(cell));
	foreach (cell, survey.timed)
		attend_to_due_rows(lfirst_oid(cell));
}

/* ACT-9.  If nobody receives, it is sent again after the timeout. */
static void
notify_if_due(Oid storage, const Queue *queue)
{
	TimestampTz now = GetCurrentTimestamp();
	QueueState *state = state_lock(storage);
	bool is_due = state->monitor.notify_at <= now;
	bool is_wanted = state->monitor.notifies && state->monitor.takers == 0;
	TimestampTz next = state->monitor.notify_at;

	if (is_due)
	{
		state->monitor.notify_at = next = NEVER;
		state->monitor.notified = false;
	}
	state_unlock(state);

	if (is_due && is_wanted && queue != NULL && queue_is_enabled(queue) && instance_is_active())
	{
		bool has_work = queue_has_work(queue, &next);

		if (has_work)
		{
			notify_event(queue, EVENT_QUEUE_ACTIVATION);
			next = now + broker_notification_timeout * INT64CONST(1000);
		}
		state = state_lock(storage);
		state->monitor.notified = has_work;
		state->monitor.notify_at = has_work ? next : Min(state->monitor.notify_at, next);
		if (has_work)
			state->monitor.last_activated = now;
		state_unlock(state);
	}
	chore_again(CHORE_MONITORS, next);
}

static bool
needs_settings(const QueueState *state)
{
	return state->monitor.settings == SETTINGS_REQUESTED;
}

static bool
plans_to_notify(const QueueState *state)
{
	return state->monitor.notify_at != NEVER;
}

void
chore_monitors(void)
{
	List *storages = storages_that(needs_settings);
	ListCell *cell;

	foreach (cell, storages)
		attend_to_monitor(lfirst_oid(cell));
	storages = storages_that(plans_to_notify);
	foreach (cell, storages)
		if (broker_activation_enabled)
			visit_queue(CHORE_MONITORS, notify_if_due, lfirst_oid(cell));
		else
			chore_again(CHORE_MONITORS, GetCurrentTimestamp() + RETRY_WHEN_PAUSED);
}

static void
record_failures(Oid storage, const Queue *queue)
{
	if (queue == NULL)
	{
		states_forget(MyDatabaseId, storage);
		return;
	}

	/* Stale notes would pass for a lack of room, and the newest be written under its retry. */
	poison_drop_settled_notes(queue);
	poison_report_incidents(queue);
	chore_again(CHORE_FAILURES, poison_settle(queue, SETTLE_DUE));
	if (failures_caution(queue->storage).disabled && !poison_disable(queue))
		chore_again(CHORE_FAILURES, GetCurrentTimestamp() + RETRY_WHEN_BUSY);
}

static void
forget_recorded_failures(Oid storage, const Queue *queue)
{
	if (queue == NULL)
		return;
	poison_drop_settled_notes(queue);
	if (!queue->enabled)
		failures_forgive(queue->storage);
}

static bool
has_failures(const QueueState *state)
{
	return state->failures.caution.note_count > 0 || state->failures.caution.disabled ||
		   state->failures.incident_count > 0;
}

void
chore_failures(void)
{
	List *storages = storages_that(has_failures);
	ListCell *cell;

	foreach (cell, storages)
		if (visit_queue(CHORE_FAILURES, record_failures, lfirst_oid(cell)))
			visit_queue(CHORE_FAILURES, forget_recorded_failures, lfirst_oid(cell));
}
