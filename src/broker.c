/*
 * broker.c
 *	  Loading the library: its settings, shared memory, hooks and launcher.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/guc.h"

#include "messaging/dialog.h"
#include "store/state.h"
#include "store/trail.h"
#include "store/transaction.h"
#include "worker/worker.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

/* Only SQL reads it. */
static int stall_threshold;

static void
define_settings(void)
{
	DefineCustomBoolVariable("broker.activation_enabled",
							 "Starts readers for activated queues, in all databases.",
							 "When it is off, running readers finish their transactions and exit.",
							 &broker_activation_enabled, true, PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("broker.max_active_queues",
							"Sets how many queues shared memory keeps track of at once.",
							"More can be in use, at some cost in time.", &broker_max_queues, 1024,
							1, 1000000, PGC_POSTMASTER, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("broker.group_lock_slots",
							"Sets how many group locks shared memory holds at once.",
							"More can be held, at some cost in time.", &broker_group_lock_slots,
							32768, 1, 100000000, PGC_POSTMASTER, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("broker.max_readers",
							"Sets the maximum number of activated readers, in all databases.",
							"-1 means three fewer than max_worker_processes.", &broker_max_readers,
							-1, -1, INT_MAX, PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("broker.worker_idle_timeout",
							"Sets how long a worker waits for more work before it exits.", NULL,
							&broker_worker_idle_timeout, 2000, 0, INT_MAX, PGC_SIGHUP, GUC_UNIT_MS,
							NULL, NULL, NULL);
	DefineCustomIntVariable("broker.closed_endpoint_retention",
							"Sets how long the target's endpoint of a closed dialog is kept.", NULL,
							&broker_closed_endpoint_retention, 30 * 60 * 1000, 0, INT_MAX,
							PGC_SUSET, GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomIntVariable("broker.notification_timeout",
							"Sets how soon queue_activation is sent again if nobody receives.",
							NULL, &broker_notification_timeout, 60 * 1000, 100, INT_MAX, PGC_SIGHUP,
							GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomIntVariable("broker.stall_threshold",
							"Sets how long something must stand still before it is diagnosed.",
							NULL, &stall_threshold, 60 * 1000, 0, INT_MAX, PGC_USERSET, GUC_UNIT_MS,
							NULL, NULL, NULL);
	MarkGUCPrefixReserved("broker");
}

void
_PG_init(void)
{
	static const SharedArea *const areas[] = {
		&state_area,	  &agenda_area, &head_area,	 &fetch_area,	 &tally_area, &monitor_area,
		&lock_table_area, &slot_area,	&trail_area, &prepared_area, NULL};

	/* pg_upgrade and a restore load the library to check its functions, which is allowed. */
	if (!process_shared_preload_libraries_in_progress)
		return;
	broker_preloaded = true;
	define_settings();
	shared_areas_register(areas);
	catalog_init();
	transaction_init();
	trail_init();
	utility_hook_init();
	if (!IsBinaryUpgrade)
		launcher_register();
}

PG_FUNCTION_INFO_V1(broker_check_preloaded);
Datum
broker_check_preloaded(PG_FUNCTION_ARGS)
{
	broker_enter(false);
	PG_RETURN_VOID();
}
