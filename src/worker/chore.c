/*
 * chore.c
 *	  Doing a chore of the keeper's, or putting it off.
 */
#include "postgres.h"

#include "shmem/agenda.h"
#include "worker/chore.h"
#include "worker/session.h"

#define RETRY_AFTER_ERROR_MICROSECONDS (5 * USECS_PER_SEC)

void
chore_again(Chore chore, TimestampTz due)
{
	agenda_request(MyDatabaseId, chore, due);
}

/* Runs a transaction, and asks for the chore again if it fails. */
bool
chore_attempt(Chore chore, Work work, void *argument)
{
	const ErrorData *error = worker_try(work, argument);

	if (error != NULL)
		chore_again(chore, GetCurrentTimestamp() + (error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE
														? RETRY_WHEN_BUSY_MICROSECONDS
														: RETRY_AFTER_ERROR_MICROSECONDS));
	return error == NULL;
}
