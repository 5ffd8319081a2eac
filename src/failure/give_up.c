/*
 * give_up.c
 *	  Giving up on a message that has failed, and on its dialog with it.
 */
#include "postgres.h"

#include "dialog/codes.h"
#include "dialog/end.h"
#include "dialog/side.h"
#include "dialog/stray.h"
#include "dialog/unsent.h"
#include "failure/give_up.h"
#include "store/buffer.h"
#include "store/letter.h"

/*
 * For a message that has been removed.  Its dialog, whose group is locked, is
 * ended, and the unread and unsent messages follow it.  The reason may be NULL.
 */
void
dead_letter_give_up(const Queue *queue, const Message *message, const char *reason)
{
	pg_uuid_t handle = message->envelope->stream;
	Side side;

	if (reason == NULL)
		reason = psprintf("It failed %d times.", message_failures(message));
	dead_letter_add(queue, message, reason);
	if (message_is_post(message))
		return;
	buffer_flush();
	if (!side_find(&handle, RowExclusiveLock, &side) || side.endpoint.phase != PHASE_OPEN)
		return;

	const char *description =
		psprintf("Service \"%s\" gave up on a message. %s", side.service->named.name, reason);

	dead_letters_bury(&side, STREAM_OF_LEASES, GIVEN_UP_REASON);
	unsent_give_up(&side.endpoint, description);
	dialog_end(&side, DEAD_LETTER_ERROR_CODE, description);
}
