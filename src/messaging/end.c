/*
 * end.c
 *	  Ending a dialog, and closing and removing endpoints.
 *
 * The first side to end stays in DO.  The second closes both.  If two ENDs
 * cross, neither sees the other: the events that they leave make both sides CD,
 * and upkeep closes the rows.  Across a route, the acknowledgement closes a side.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "arguments.h"
#include "messaging/dialog.h"
#include "messaging/poison.h"
#include "store/agenda.h"
#include "store/buffer.h"
#include "store/take.h"
#include "store/transaction.h"

#define MAX_DESCRIPTION_CHARACTERS 3000

int broker_closed_endpoint_retention;
uint64 dialogs_ended;

/* They stay until the commit, so that this transaction can still ack what it has handled. */
static void
discard_leases(const Endpoint *endpoint, const Queue *queue)
{
	pg_uuid_t leased = stream_in_band(endpoint->handle, BAND_LEASED);
	Take probe = {.queue = queue};

	if (take_may_meet_leases(&probe) && stream_has_rows(queue->storage, &leased))
		transaction_discard_at_commit(queue->storage, &leased);
}

/*
 * END-1.  The queue's history outlives the dialog.  A caller that has buried the unread
 * messages spares their stream: a send may have committed since, and is left as a stray.
 */
void
endpoint_discard_messages(const Endpoint *endpoint, const Queue *queue, bool spares_unread)
{
	pg_uuid_t handle = endpoint->handle;
	const struct
	{
		pg_uuid_t stream;
		bool may_exist;
	} streams[] = {{handle, !spares_unread},
				   {id_as(handle, ID_ERROR_STREAM), true},
				   {id_as(handle, ID_TIMER_STREAM), endpoint->timer != 0},
				   {stream_in_band(handle, BAND_RECEIVED), queue->retention},
				   {stream_in_band(handle, BAND_SENT), queue->retention}};

	dialogs_ended++;
	for (int i = 0; i < lengthof(streams); i++)
		if (streams[i].may_exist)
			stream_discard(queue->storage, &streams[i].stream);
	discard_leases(endpoint, queue);
}

static void
drop_attachments(const Endpoint *endpoint)
{
	Peer peer;

	unsent_discard(endpoint);
	timers_cancel(endpoint);
	endpoint_delete_events(&endpoint->handle);
	if (endpoint->address != NULL && peer_fetch(&endpoint->handle, &peer))
		row_delete(TABLE_DIALOG_PEER, &peer.tid, false);
	checks_epoch++;
}

/* Deletes an endpoint and all that hangs on it, except its group and its queued messages. */
void
endpoint_remove(const Endpoint *endpoint, bool wait)
{
	if (row_delete(TABLE_ENDPOINT, unconstify(ItemPointerData *, &endpoint->tid), wait))
		drop_attachments(endpoint);
}

static TimestampTz
closed_until(void)
{
	return GetCurrentTimestamp() + broker_closed_endpoint_retention * INT64CONST(1000);
}

static void
enter_phase(Endpoint *endpoint, Phase phase)
{
	TimestampTz expiry = closed_until();

	endpoint->phase = phase;
	endpoint->group = id_as(endpoint->handle, ID_GROUP);
	if (!id_is_initiator(&endpoint->handle))
		endpoint->security_timestamp = expiry;
	endpoint_update(endpoint);
	agenda_at_commit(CHORE_UPKEEP, expiry);
	checks_epoch++;
}

/* ST-9, ST-10 */
static void
close_endpoint(Endpoint *endpoint)
{
	if (id_is_initiator(&endpoint->handle))
	{
		endpoint_remove(endpoint, true);
		return;
	}
	drop_attachments(endpoint);
	enter_phase(endpoint, PHASE_CLOSED);
}

/* For an endpoint in DO that has nothing left to wait for.  Never waits for its row. */
void
endpoint_close_if_ended(const pg_uuid_t *handle)
{
	Endpoint endpoint;

	if (!endpoint_fetch(handle, &endpoint) || endpoint.phase != PHASE_ENDED)
		return;
	if (row_lock(TABLE_ENDPOINT, &endpoint.tid, LockTupleExclusive, false) == TM_Ok)
		close_endpoint(&endpoint);
	else
		endpoint_add_event(handle, EVENT_FAR_ENDED);
}

/* Tells the far side, and returns whether there is one to wait for (END-2, END-3). */
static bool
announce_end(Side *side, int32 error_code, const char *description)
{
	pg_uuid_t far_handle = id_far(side->endpoint.handle);
	Destination to;
	Endpoint far;

	if (error_code != 0)
		unsent_discard(&side->endpoint);
	destination_open(side, &to);
	if (destination_is_refused(&to) || to.verdict == VERDICT_DISCARD ||
		(error_code != 0 && side->endpoint.address == NULL && !endpoint_fetch(&far_handle, &far)))
		return false;
	if (error_code != 0)
		send_system_message(side, &to, ERROR_TYPE, error_body_make(error_code, description));
	else
		send_system_message(side, &to, END_DIALOG_TYPE, NO_BODY);
	return true;
}

/* What is still on its way to a side that has closed on a fault becomes a dead letter. */
static void
remember_fault(const pg_uuid_t *handle)
{
	endpoint_add_event(handle, EVENT_FAULT);
	agenda_at_commit(CHORE_UPKEEP, closed_until());
}

/* The side is open, and was locked after the send buffer was written.  0 is no error. */
void
dialog_end(Side *side, int32 error_code, const char *description)
{
	Endpoint *endpoint = &side->endpoint;
	DialogState state = endpoint_state(endpoint);
	pg_uuid_t group = endpoint->group;
	pg_uuid_t far = id_far(endpoint->handle);
	bool waits = state == STATE_CO && announce_end(side, error_code, description);

	/* Delivering held messages may have queued an Error here. */
	if (endpoint->has_held)
		buffer_flush();

	/* An Error overtakes (SYS-2), so a reader that ends on it has not chosen to leave the rest. */
	bool has_fault = state == STATE_ER && endpoint_has_fault(endpoint);
	bool is_given_up =
		error_code == DEAD_LETTER_ERROR_CODE && dead_letter_ended(side->queue, &endpoint->handle);

	if (has_fault || is_given_up)
		dead_letters_bury(side, BAND_READY, is_given_up ? GIVEN_UP_REASON : FAULT_REASON);
	endpoint_discard_messages(endpoint, side->queue, has_fault || is_given_up);
	if (waits)
	{
		timers_cancel(&(Endpoint){.handle = endpoint->handle, .timer = endpoint->timer});
		enter_phase(endpoint, PHASE_ENDED);
	}
	else
	{
		/* The lifetime may be over, and the keeper yet to come. */
		if (error_code == 0)
			unsent_give_up(endpoint, unsent_reason(endpoint));
		close_endpoint(endpoint);
		if (has_fault)
			remember_fault(&endpoint->handle);
		if (state != STATE_SO)
			endpoint_close_if_ended(&far);
	}
	group_leave(side->queue, &group);
}

/* END-6 */
static void
clean_up(const pg_uuid_t *handle)
{
	pg_uuid_t far = id_far(*handle);
	Obstacle none = {0};
	GroupLock group;
	Side side;

	do
	{
		side_require(handle, &side);
		if (side.endpoint.phase == PHASE_CLOSED)
			check_database_owner("clean up a closed conversation");
	} while (!side_lock(&side, GROUP_WAIT, &group, &none) ||
			 row_lock(TABLE_ENDPOINT, &side.endpoint.tid, LockTupleExclusive, true) != TM_Ok);

	endpoint_discard_messages(&side.endpoint, side.queue, false);
	endpoint_remove(&side.endpoint, true);
	if (side.endpoint.phase == PHASE_OPEN)
		group_leave(side.queue, &side.endpoint.group);
	endpoint_close_if_ended(&far);
}

static void
check_error(FunctionCallInfo fcinfo, bool cleanup)
{
	int32 code = DatumGetInt32(argument_required(fcinfo, 1));

	if (cleanup)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot end a conversation both with an error and with cleanup"));
	if (code <= 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"error_code\" must be greater than zero"));
	if (pg_mbstrlen(REQUIRED_STRING(2)) > MAX_DESCRIPTION_CHARACTERS)
		ereport(ERROR, errcode(ERRCODE_STRING_DATA_RIGHT_TRUNCATION),
				errmsg("argument \"description\" is longer than %d characters",
					   MAX_DESCRIPTION_CHARACTERS));
}

PG_FUNCTION_INFO_V1(broker_end_conversation);
Datum
broker_end_conversation(PG_FUNCTION_ARGS)
{
	broker_enter(true);

	const pg_uuid_t *handle = REQUIRED_UUID(0);
	bool cleanup = REQUIRED_BOOL(3);
	bool with_error = !PG_ARGISNULL(1) || !PG_ARGISNULL(2);
	Side side;

	if (with_error)
		check_error(fcinfo, cleanup);
	buffer_flush();
	if (cleanup)
	{
		clean_up(handle);
		PG_RETURN_VOID();
	}
	side_open(handle, &side);
	if (side.endpoint.phase != PHASE_OPEN)
		side_report_state(&side, endpoint_state(&side.endpoint), "end");
	dialog_end(&side, with_error ? PG_GETARG_INT32(1) : 0, with_error ? REQUIRED_STRING(2) : NULL);
	PG_RETURN_VOID();
}
