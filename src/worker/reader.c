/*
 * reader.c
 *	  The worker that runs one queue's activated routine.
 *
 * It stays while the queue is busy, and a little longer.  A routine that fails
 * without a message to blame, or returns without receiving, sets the whole queue
 * back: its reader leaves, and the next starts after a growing pause (ACT-8).
 *
 * A routine with its own loop may never return, though its slot is needed, and
 * statistics are reported only between calls.  So a receive of its is made to
 * find nothing, which ends most loops.  If it goes on, the reader leaves at a
 * later receive, in a transaction that has nothing to lose.  One that does not
 * even come to a receive is terminated, if others are waiting.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/autovacuum.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timeout.h"

#include "arguments.h"
#include "messaging/dequeue.h"
#include "messaging/poison.h"
#include "store/agenda.h"
#include "store/buffer.h"
#include "store/state.h"
#include "store/trail.h"
#include "worker/worker.h"

#define FIRST_SETBACK 100000
#define LONGEST_SETBACK (5 * USECS_PER_SEC)

/* During a shortage, how long a routine may take to come to its first receive */
#define GRACE_MILLISECONDS 5000

typedef enum Outcome
{
	OUTCOME_WORKED,
	OUTCOME_IDLE,
	OUTCOME_SETBACK,
	OUTCOME_DISMISSED
} Outcome;

/* A call of a routine that runs its own loop */
typedef struct Call
{
	TimestampTz started;
	uint64 committed; /* the count of such receives before it */
	bool has_received;
	bool was_asked_to_return;
	TransactionId last_look_in; /* since it was asked */
} Call;

typedef struct Reader
{
	Job job;
	TimestampTz started;
	Outcome outcome;
	uint64 changes; /* the monitor's count before the last look at the queue */
	TimestampTz next_due;
	Handling handling;
	bool expects_work; /* a handler needs no look at the queue before its receive */
	bool called_own_loop;
	Call call;
	TimeoutId grace;
	bool ignores_poison;
	const char *synchronous_commit; /* the queue's, once it has been applied */
	NameData schema;				/* that is on the search path */
	char *own_search_path;
	ErrorData *error;
} Reader;

static Reader *this_reader;

/* As the session's defaults, these survive a rollback and a RESET. */
static void
apply_settings(Reader *reader, const Queue *queue)
{
	const char *schema = get_namespace_name(get_rel_namespace(queue->relation));

	if (schema != NULL && namestrcmp(&reader->schema, schema) != 0)
	{
		SetConfigOption("search_path",
						psprintf("%s%s%s", quote_identifier(schema),
								 reader->own_search_path[0] ? ", " : "", reader->own_search_path),
						PGC_USERSET, PGC_S_OVERRIDE);
		namestrcpy(&reader->schema, schema);
	}
	if (queue->synchronous_commit != reader->synchronous_commit)
		SetConfigOption("synchronous_commit", queue->synchronous_commit, PGC_USERSET,
						PGC_S_OVERRIDE);
	reader->synchronous_commit = queue->synchronous_commit;
}

/* A routine that commits can leave settings behind, which must not reach its next call. */
static void
reset_session(void *unused)
{
	SetPGVariable("session_authorization", NIL, false);
	SetPGVariable("role", NIL, false);
	ResetAllOptions();
	worker_drop_leftovers();
}

/* Returns the queue, locked, if this reader is still to serve it. */
static const Queue *
open_queue(const Reader *reader)
{
	const Queue *queue = queue_lock_storage(reader->job.storage);

	if (queue == NULL || queue->activation == NULL || queue->max_readers == 0 ||
		!queue_is_enabled(queue) || !instance_is_active() ||
		queue_reader_role(queue) != reader->job.role)
		return NULL;

	/* Only a new session can go back to its role's setting. */
	return queue->synchronous_commit == NULL && reader->synchronous_commit != NULL ? NULL : queue;
}

/* ACT-1 */
static void
find_routine(const Queue *queue, Routine *routine)
{
	if (!routine_find_again(queue->activation, routine))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("routine %s does not exist", queue->activation),
				errdetail("The messages of queue \"%s\" wait for it.", queue_name(queue)));
	if (object_aclcheck(ProcedureRelationId, routine->oid, GetUserId(), ACL_EXECUTE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_ROUTINE, queue->activation);
	InvokeFunctionExecuteHook(routine->oid);
}

static void
serve(void *argument)
{
	Reader *reader = argument;
	const Queue *queue = open_queue(reader);
	Routine routine;

	reader->outcome = OUTCOME_DISMISSED;
	if (queue == NULL)
		return;
	slot_set_queue(queue->id);
	reader->ignores_poison = queue->on_poison == POISON_IGNORE;
	reader->outcome = OUTCOME_IDLE;
	if (!reader->expects_work && !queue_has_work(queue, &reader->next_due))
		return;

	apply_settings(reader, queue);
	find_routine(queue, &routine);
	reader->expects_work = routine.style != ROUTINE_OWN_LOOP;
	if (routine.style != ROUTINE_OWN_LOOP)
	{
		queue_check_privilege(queue, GetUserId(), ACL_DELETE);
		if (handler_run(queue, &routine, &reader->handling, &reader->next_due))
			reader->outcome = OUTCOME_WORKED;
		return;
	}

	monitor_pass_on(queue->storage);

	/* The routine's receive must be able to let go of the queue while it waits. */
	UnlockRelationOid(queue->storage, RowExclusiveLock);
	reader->called_own_loop = true;
	reader->call = (Call){.started = GetCurrentTimestamp(), .committed = receives_committed};
	reader->outcome = OUTCOME_WORKED;
	enable_timeout_every(reader->grace,
						 TimestampTzPlusMilliseconds(reader->call.started, GRACE_MILLISECONDS),
						 GRACE_MILLISECONDS);
	worker_start_timeout();
	procedure_call(&routine);
	disable_timeout(reader->grace, false);
	worker_stop_timeout();
}

static void
record_error(void *argument)
{
	const Reader *reader = argument;
	const ErrorData *error = reader->error;
	const Queue *queue = queue_lock_storage(reader->job.storage);
	const pg_uuid_t *culprit = reader->handling.has_culprit ? &reader->handling.culprit : NULL;

	if (queue == NULL)
		return;
	activation_error_add(queue, error, culprit);

	/* We know why it failed, and its group is set aside already. */
	if (culprit != NULL)
		poison_explain(queue, reader->handling.culprit_position, error->sqlerrcode, error->message);
}

static void
drop_settled_notes(void *argument)
{
	const Queue *queue = queue_lock_storage(((Reader *) argument)->job.storage);

	if (queue != NULL)
		poison_drop_settled_notes(queue);
}

static void
report(Reader *reader, ErrorData *error)
{
	reader->error = error;
	worker_try(record_error, reader);
	worker_try(drop_settled_notes, reader);
}

static void
take_turn(Reader *reader)
{
	uint64 committed = receives_committed;
	uint64 failed = receives_failed;
	uint64 empty = receives_empty;

	reader->changes = monitor_changes(reader->job.storage);
	reader->called_own_loop = reader->handling.has_culprit = false;
	reader->handling.taken = 0;

	ErrorData *error = worker_try(serve, reader);
	bool has_failed = receives_failed > failed;

	if (reader->called_own_loop)
		worker_try(reset_session, NULL);

	/* A failure that is charged to a message brings its own delay or end, unless it is ignored. */
	bool may_spin =
		reader->called_own_loop && reader->ignores_poison && receives_committed == committed;
	bool is_paced = has_failed && !may_spin;

	if (error != NULL)
	{
		reader->outcome = is_paced ? OUTCOME_WORKED : OUTCOME_SETBACK;
		reader->expects_work = false;
		if (error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED && reader->handling.taken > 1)
			failures_note_deadlock(reader->job.storage, reader->handling.taken);
		report(reader, error);
	}
	else if (reader->called_own_loop && receives_committed == committed && !is_paced &&
			 (has_failed || (receives_empty == empty && !reader->call.was_asked_to_return)))
	{
		ErrorData stalled = {.sqlerrcode = ERRCODE_BROKER_NO_PROGRESS,
							 .message =
								 "the activated routine returned without consuming a message"};

		ereport(WARNING, errcode(stalled.sqlerrcode), errmsg_internal("%s", stalled.message));
		reader->outcome = OUTCOME_SETBACK;
		report(reader, &stalled);
	}
}

/* Settles the reader's accounts with the monitor, in one step with its leaving. */
static pg_noreturn void
leave(const Reader *reader)
{
	TimestampTz now = GetCurrentTimestamp();
	QueueState *state = state_lock(reader->job.storage);
	Monitor *monitor = &state->monitor;

	monitor->readers--;
	if (reader->outcome == OUTCOME_DISMISSED)
		monitor->settings = SETTINGS_UNKNOWN;
	if (reader->outcome == OUTCOME_SETBACK)
	{
		monitor->not_before =
			now + Min(FIRST_SETBACK << Min(monitor->setbacks, 8), LONGEST_SETBACK);
		monitor->setbacks++;
		monitor->start_at = NEVER;
	}
	if (reader->outcome != OUTCOME_IDLE || monitor->changes != reader->changes)
		monitor_consider(state, &(Wake){.aborted = true});
	else
	{
		monitor->start_at = Min(monitor->start_at, reader->next_due);
		state_unlock(state);
		if (reader->next_due != NEVER)
			monitor_pass_on(reader->job.storage);
	}
	slot_exit();
}

/* Returns whether the queue has more readers than it may. */
static bool
note_progress(const Reader *reader)
{
	QueueState *state = state_lock(reader->job.storage);
	Monitor *monitor = &state->monitor;
	bool is_surplus =
		monitor->settings == SETTINGS_KNOWN && monitor->readers > monitor->max_readers;

	monitor->setbacks = 0;
	monitor->not_before = 0;
	state_unlock(state);
	return is_surplus;
}

/* It runs before the exit aborts the transaction. */
static void
explain_exit(int code, Datum unused)
{
	receipts_set_cause(slot_steps_aside() ? CAUSE_NONE : CAUSE_TERMINATION);
}

static bool
would_be_replaced(const Reader *reader)
{
	QueueState *state = state_lock(reader->job.storage);
	bool is_activated = state->monitor.settings == SETTINGS_KNOWN && state->monitor.max_readers > 0;

	state_unlock(state);
	return is_activated;
}

/* A reload has paused activation, or has left fewer places than there are readers. */
static bool
is_ruled_out(void)
{
	return !broker_activation_enabled ||
		   (broker_max_readers >= 0 && slots_count(InvalidOid, WORKER_READER) > broker_max_readers);
}

static bool
call_should_end(const Reader *reader, bool would_sleep)
{
	TimestampTz now = GetCurrentTimestamp();

	if (is_ruled_out() || (slots_are_short() && (would_sleep || now - reader->started > SLOT_TURN)))
		return true;
	return receives_committed > reader->call.committed &&
		   now - reader->call.started > autovacuum_naptime * USECS_PER_SEC &&
		   would_be_replaced(reader);
}

static bool
interrupt_routine(Oid storage, bool would_sleep)
{
	Reader *reader = this_reader;
	Call *call = &reader->call;

	if (!reader->called_own_loop || storage != reader->job.storage)
		return false;

	/* However slow its start, a call has one look at the queue. */
	bool is_first_look = !call->has_received && !would_sleep;

	call->has_received = true;
	worker_check_interrupts();
	if (is_first_look || !call_should_end(reader, would_sleep))
		return false;

	/* What it has sent takes a transaction id only once it is written. */
	buffer_flush();

	TransactionId xid = GetTopTransactionIdIfAny();
	TransactionId previous = call->last_look_in;

	call->last_look_in = xid;
	if (!call->was_asked_to_return)
	{
		call->was_asked_to_return = true;
		return true;
	}

	/* A pause waits for one transaction, or a routine that always writes first would escape it. */
	if (TransactionIdIsValid(xid) && (broker_activation_enabled || xid == previous))
		return false;
	note_progress(reader);
	leave(reader);
}

/* A signal handler.  A cancel would not do, since the routine could catch it. */
static void
end_grace(void)
{
	const volatile Call *call = &this_reader->call;

	if (slots_are_short() && !call->has_received && receives_committed == call->committed &&
		!TransactionIdIsValid(GetTopTransactionIdIfAny()))
		ProcDiePending = InterruptPending = true;
}

PGDLLEXPORT void broker_reader_main(Datum unused);

void
broker_reader_main(Datum unused)
{
	static Reader reader = {.handling = {.limit = 1}};

	reader.job = slot_attach();
	worker_connect(reader.job);
	before_shmem_exit(explain_exit, 0);
	trail_begin(DatumGetInt32(MyBgworkerEntry->bgw_main_arg));
	reader.own_search_path =
		MemoryContextStrdup(TopMemoryContext, GetConfigOption("search_path", false, false));
	reader.started = GetCurrentTimestamp();
	reader.grace = RegisterTimeout(USER_TIMEOUT, end_grace);
	this_reader = &reader;
	monitor_interrupt_hook = interrupt_routine;

	TimestampTz last_work = reader.started;

	for (;;)
	{
		MemoryContextReset(MessageContext);
		worker_check_interrupts();
		if (is_ruled_out())
			leave(&reader);
		take_turn(&reader);

		TimestampTz now = GetCurrentTimestamp();
		TimestampTz leave_at = last_work + broker_worker_idle_timeout * INT64CONST(1000);

		if (reader.outcome >= OUTCOME_SETBACK)
			leave(&reader);
		if (reader.outcome == OUTCOME_WORKED)
		{
			if (note_progress(&reader) || (slots_are_short() && now - reader.started > SLOT_TURN))
				leave(&reader);
			last_work = now;
			pgstat_report_stat(false);
			continue;
		}
		if (now >= leave_at || slots_are_short())
			leave(&reader);

		TimestampTz report_at = worker_rest();

		monitor_sleep(reader.job.storage, reader.changes, true,
					  Min(Min(leave_at, report_at), reader.next_due), WAIT_READER_MAIN);
	}
}
