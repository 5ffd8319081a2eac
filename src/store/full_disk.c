/*
 * full_disk.c
 *	  Noticing that a transaction has failed for lack of disk space.
 *
 * Every message would fail alike, and be poison in its turn, so none is charged.
 * An abort is not told its reason, so we catch the error on its way to the log.
 */
#include "postgres.h"

#include "shmem/tally.h"
#include "store/full_disk.h"
#include "store/touch.h"

static emit_log_hook_type next_hook;

/* Call it before the abort.  Nothing writes a file under a state's lock, so we hold none. */
void
full_disk_notice(const ErrorData *error)
{
	if (error->elevel != ERROR || error->sqlerrcode != ERRCODE_DISK_FULL)
		return;
	for (Touch *touch = transaction_touches(); touch != NULL; touch = touch->next)
	{
		touch->receipts.is_excused = true;
		tally_note_full_disk(touch->storage);
	}
}

static void
on_log(ErrorData *error)
{
	full_disk_notice(error);
	if (next_hook != NULL)
		next_hook(error);
}

void
full_disk_init(void)
{
	next_hook = emit_log_hook;
	emit_log_hook = on_log;
}
