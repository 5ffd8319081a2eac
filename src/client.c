/*
 * client.c
 *	  Noticing that a session's client has gone.
 *
 * The server notices only when it sends the result, which is after the commit.
 * A receive that had been waiting would by then have consumed a message for nobody.
 */
#include "postgres.h"

#include "libpq/libpq.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/latch.h"

#include "client.h"

static bool
can_watch(void)
{
	return MyProcPort != NULL && WaitEventSetCanReportClosed();
}

/* If so, the next check for interrupts ends the session.  It may reset the latch. */
bool
client_has_gone(void)
{
	if (can_watch() && !pq_check_connection())
		ClientConnectionLost = InterruptPending = true;
	return ClientConnectionLost;
}

/* Waits on the latch and resets it.  Returns early, and as above, if the client goes. */
void
client_sleep(long milliseconds, uint32 wait_event)
{
	WaitEvent event = {0};

	if (!can_watch())
		WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, milliseconds,
				  wait_event);
	else
	{
		ModifyWaitEvent(FeBeWaitSet, FeBeWaitSetSocketPos, WL_SOCKET_CLOSED, NULL);
		WaitEventSetWait(FeBeWaitSet, milliseconds, &event, 1, wait_event);
	}
	if (event.events & WL_POSTMASTER_DEATH)
		proc_exit(1);
	ResetLatch(MyLatch);
	client_has_gone();
}
