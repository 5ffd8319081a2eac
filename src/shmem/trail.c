/*
 * trail.c
 *	  Finding out, after a crash, which messages its reader had.
 *
 * A process that crashes leaves no note, and shared memory is then wiped.  So each
 * reader keeps its receipt in a mapped file, which outlives both.  The postmaster
 * has the other processes quit, and they mark theirs, so that only the culprit's
 * is left.  If a parallel worker of a reader's crashes, that is as much its message's
 * doing.  So those sign in and out, and a receipt stays if one has not signed out.
 *
 * The file is never synced: a power failure is no message's fault.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <unistd.h>

#include "access/parallel.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/interrupt.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/proc.h"

#include "shmem/trail.h"

/* Base backups leave this directory's contents out. */
#define TRAIL_FILE PG_STAT_TMP_DIR "/broker_readers"

/* The file has one for each worker slot. */
typedef struct Trail
{
	volatile Oid database; /* invalid while there is no receipt */
	Oid storage;
	Receipt receipt;
	pid_t reader;
	volatile bool has_quit;	  /* at the postmaster's word */
	pg_atomic_uint32 helpers; /* a bit for each parallel worker that has signed in */
} Trail;

/* The file as the last run left it.  Only its own database's keeper touches an entry. */
static Trail *remains;

static Trail *own_trail;
static Trail *leader_trail;
static ExecutorStart_hook_type next_executor_start;

static Size
trail_size(void)
{
	return mul_size(max_worker_processes, sizeof(Trail));
}

static void
report_file_failure(void)
{
	ereport(LOG, errcode_for_file_access(), errmsg("could not use file \"%s\": %m", TRAIL_FILE),
			errdetail("A message that crashes the server will be retried without limit."));
}

static void
trail_start(void *memory, bool is_new)
{
	remains = memory;
	if (!is_new)
		return;

	int file = BasicOpenFile(TRAIL_FILE, O_RDWR | O_CREAT | PG_BINARY);
	void *zeros = palloc0(trail_size());

	/* Written out, since a hole that is filled through the map could find the disk full. */
	if (file < 0 || pread(file, remains, trail_size(), 0) < 0 || ftruncate(file, 0) != 0 ||
		pwrite(file, zeros, trail_size(), 0) != trail_size())
		report_file_failure();
	pfree(zeros);
	if (file >= 0)
		close(file);
}

const SharedArea trail_area = {"broker crashed readers", trail_size, trail_start};

/* NULL on failure. */
static Trail *
map_file(void)
{
	int file = OpenTransientFile(TRAIL_FILE, O_RDWR | PG_BINARY);
	Trail *all = file >= 0 && lseek(file, 0, SEEK_END) == trail_size()
					 ? mmap(NULL, trail_size(), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
					 : MAP_FAILED;

	if (all == MAP_FAILED)
		report_file_failure();
	if (file >= 0)
		CloseTransientFile(file);
	return all == MAP_FAILED ? NULL : all;
}

static uint32
helper_bit(void)
{
	return 1U << ParallelWorkerNumber % 32;
}

static void
sign_out(int code, Datum unused)
{
	pg_atomic_fetch_and_u32(&leader_trail->helpers, ~helper_bit());
}

static void
quit_as_bystander(SIGNAL_ARGS)
{
	if (own_trail != NULL)
		own_trail->has_quit = true;
	else
		sign_out(0, 0);
	SignalHandlerForCrashExit(postgres_signal_arg);
}

void
trail_begin(int slot)
{
	Trail *all = map_file();

	if (all == NULL)
		return;
	all[slot] = (Trail){.reader = MyProcPid};
	pg_atomic_init_u32(&all[slot].helpers, 0);
	own_trail = &all[slot];
	pqsignal(SIGQUIT, quit_as_bystander);
}

static void
sign_in(void)
{
	Trail *all = map_file();

	for (int i = 0; all != NULL && i < max_worker_processes; i++)
		if (all[i].reader == MyProc->lockGroupLeader->pid && OidIsValid(all[i].database))
			leader_trail = &all[i];
	if (leader_trail == NULL)
		return;
	pqsignal(SIGQUIT, quit_as_bystander);
	before_shmem_exit(sign_out, 0);
	pg_atomic_fetch_or_u32(&leader_trail->helpers, helper_bit());
}

/* A parallel worker has no earlier hook. */
static void
start_executor(QueryDesc *query, int flags)
{
	static bool has_started;

	if (IsParallelWorker() && !has_started)
		sign_in();
	has_started = true;
	(next_executor_start ? next_executor_start : standard_ExecutorStart)(query, flags);
}

void
trail_init(void)
{
	next_executor_start = ExecutorStart_hook;
	ExecutorStart_hook = start_executor;
}

bool
trail_is_kept(void)
{
	return own_trail != NULL;
}

/* The first queue of a transaction keeps the trail: what it gave is why the others were read. */
void
trail_write(Oid storage, Receipt receipt)
{
	if (OidIsValid(own_trail->database) && own_trail->storage != storage)
		return;
	trail_erase();
	pg_compiler_barrier();
	own_trail->storage = storage;
	own_trail->receipt = receipt;
	pg_compiler_barrier();
	own_trail->database = MyDatabaseId;
}

void
trail_erase(void)
{
	if (own_trail != NULL)
		own_trail->database = InvalidOid;
}

static Trail *
find_remains(Oid storage)
{
	for (Trail *trail = remains; trail < remains + max_worker_processes; trail++)
		if (trail->database == MyDatabaseId && trail->storage == storage &&
			(!trail->has_quit || pg_atomic_read_u32(&trail->helpers) != 0))
			return trail;
	return NULL;
}

bool
trail_has_remains(Oid storage)
{
	return find_remains(storage) != NULL;
}

/* Returns each receipt of a queue that a crash has left, once. */
bool
trail_take_remains(Oid storage, Receipt *receipt)
{
	Trail *trail = find_remains(storage);

	if (trail == NULL)
		return false;
	*receipt = trail->receipt;
	receipt->times = 1;
	trail->database = InvalidOid;
	return true;
}
