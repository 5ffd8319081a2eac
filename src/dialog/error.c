/*
 * error.c
 *	  The broker's ending a dialog with an Error.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "body/error_body.h"
#include "catalog/cache.h"
#include "dialog/close.h"
#include "dialog/error.h"
#include "dialog/side.h"
#include "dialog/unsent.h"
#include "outbox/outbox.h"
#include "store/buffer.h"
#include "store/endpoint.h"

/* Gives up what an endpoint has yet to send, and queues an Error for it unless it has had one. */
void
dialog_error(const pg_uuid_t *handle, int32 code, const char *description)
{
	Side side;

	if (!side_find(handle, RowExclusiveLock, &side))
		return;
	unsent_give_up(&side.endpoint, description);

	DialogState state = endpoint_state_by_events(&side.endpoint);

	if (state == STATE_ER || state == STATE_DI)
		return;
	if (side.endpoint.phase != PHASE_OPEN)
	{
		if (state == STATE_DO)
			endpoint_add_event(handle, EVENT_FAULT);
		endpoint_close_if_ended(handle);
		return;
	}

	Envelope envelope = side_envelope(&side);

	envelope.type = cstring_to_text(ERROR_TYPE);
	enqueue(&envelope, error_body_make(code, description), SEQUENCE_ERROR);
	endpoint_add_event(handle, EVENT_FAULT);
}

/* Gives an endpoint an Error in place of all that it has yet to send, and a remote far side too. */
void
dialog_abort(const Endpoint *endpoint, int32 code, int32 far_code, const char *description)
{
	const Service *service = catalog_by_id(TABLE_SERVICE, endpoint->service_id);

	if (service != NULL)
		outbox_tell_far_side(endpoint, service->named.name_text, far_code, description);
	dialog_error(&endpoint->handle, code, description);
}
