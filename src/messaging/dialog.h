/*
 * dialog.h
 *	  Dialogs: their endpoints' lives, and getting messages from one to the other.
 */
#ifndef BROKER_DIALOG_H
#define BROKER_DIALOG_H

#include "catalog/routing.h"
#include "store/deadline.h"
#include "store/endpoint.h"
#include "store/group.h"

/* The codes that the broker puts in Error messages (ERR-1) */
#define DIALOG_CONTRACT_NOT_ACCEPTED (-8408)
#define DIALOG_NO_SUCH_CONTRACT (-8425)
#define DIALOG_NO_SUCH_TYPE (-8428)
#define DIALOG_BODY_INVALID (-8430)
#define DIALOG_NOT_FOR_TARGET (-8437)
#define DIALOG_NOT_FOR_INITIATOR (-8457)
#define DIALOG_FAR_ENDPOINT_GONE (-8462)
#define DIALOG_BAD_HEADER (-8472)
#define DIALOG_FAR_SERVICE_DROPPED (-8470)
#define DIALOG_CONTRACT_DROPPED (-8487)
#define DIALOG_LIFETIME_EXPIRED (-8489)
#define DIALOG_NO_SUCH_SERVICE (-8490)
#define DIALOG_NO_PERMISSION (-8494)
#define DIALOG_TYPE_NOT_IN_CONTRACT (-8498)
#define DIALOG_BODY_MALFORMED (-8499)
#define DIALOG_XML_INVALID (-9615)
#define DIALOG_DATABASE_RESTORED (-9719)
#define DIALOG_FAR_DATABASE_RESTORED (-9720)

/* What the far side is told when a dialog's message is given up on */
#define DEAD_LETTER_ERROR_CODE 50000

#define FAULT_REASON "Its dialog met an error, and was ended before it was read."
#define GIVEN_UP_REASON "An earlier message of its dialog failed."
#define FAR_ENDPOINT_GONE_REASON "The far endpoint no longer exists."
#define LIFETIME_EXPIRED_REASON "The dialog has exceeded its lifetime."
#define BROKER_DISABLED_REASON "The broker is disabled. Call broker.enable_broker()."

/* One end of a dialog, with its queue locked */
typedef struct Side
{
	Endpoint endpoint;
	const Service *service;
	const Queue *queue;
} Side;

typedef enum Verdict
{
	VERDICT_DELIVER,
	VERDICT_TRANSMIT,
	VERDICT_HOLD,
	VERDICT_REJECT,
	VERDICT_FAILED, /* the sender has its Error already */
	VERDICT_DISCARD /* the far side has ended */
} Verdict;

/* The side that a message comes from, in this database or another */
typedef struct Origin
{
	pg_uuid_t handle;
	const text *service;
	int32 contract_id;
	TimestampTz lifetime;
	Oid role;				 /* whose right to begin the dialog counts */
	const pg_uuid_t *broker; /* NULL for this one */
} Origin;

/* Where a side's messages go */
typedef struct Destination
{
	Origin origin;
	Verdict verdict;
	int32 code;
	const char *reason;
	TimestampTz retry_at; /* for a hold that only time will end, or 0 */
	bool far_exists;
	const Queue *queue;
	Envelope envelope; /* all but the type */

	/* To hold or to transmit */
	const Exit *exit;
	Waybill waybill;
} Destination;

extern int broker_closed_endpoint_retention;
extern uint64 dialogs_ended; /* by this backend */

/* side.c */
extern bool side_find(const pg_uuid_t *handle, LOCKMODE mode, Side *side);
extern void side_require(const pg_uuid_t *handle, Side *side);
extern bool side_lock(Side *side, GroupMode mode, GroupLock *group, Obstacle *obstacle);
extern void side_open(const pg_uuid_t *handle, Side *side);
extern pg_noreturn void side_report_state(const Side *side, DialogState state, const char *action);
extern Envelope side_envelope(const Side *side);
extern void group_join(const pg_uuid_t *id, const Service *service);
extern void group_leave(const Queue *queue, const pg_uuid_t *id);

/* deliver.c */
extern void destination_refuse(Destination *to, Verdict verdict, int32 code, const char *reason);
extern void destination_in_side(Destination *to, const Side *far);
extern void destination_new_target(Destination *to, const char *name, bool names_broker,
								   LOCKMODE mode);
extern void arrive(Destination *to, const MessageType *type, Body body, int64 sequence);
extern bool deliver(Destination *to, const MessageType *type, Body body, int64 sequence);
extern void dialog_error(const pg_uuid_t *handle, int32 code, const char *description);

/* send.c */
extern void send_system_message(Side *side, Destination *to, const char *type, Body body);
extern void destination_open(Side *side, Destination *to);

/* retention.c */
extern void retain_received(const Queue *queue, const Message *messages, int count);
extern int64 retain_sent(Side *side, const MessageType *type, Body body);

/* destination.c */
extern pg_uuid_t far_broker_of(const Endpoint *endpoint);
extern void destination_find(const Side *side, bool is_first, LOCKMODE mode, Destination *to);

/* transmission.c */
extern void transmission_begin(Side *side, Destination *to);
extern const char *transmission_status(const Side *side);
extern bool transmission_drain(Side *side, Destination *to);
extern void dialog_abort(const Endpoint *endpoint, int32 code, int32 far_code,
						 const char *description);
extern TimestampTz transmission_retry(bool after_commit);

/* unsent.c */
extern void unsent_keep(const Message *message, const char *reason, bool may_have_arrived);
extern void unsent_keep_new(const pg_uuid_t *handle, const MessageType *type, Body body,
							int64 sequence, const char *reason);
extern void unsent_discard(const Endpoint *endpoint);
extern bool far_side_has_ended(const Endpoint *endpoint);
extern const char *unsent_reason(const Endpoint *endpoint);
extern void unsent_give_up(const Endpoint *endpoint, const char *reason);
extern void unsent_meet_error(const pg_uuid_t *handle, Body error);

/* try_lock.c */
extern bool try_lock_service(const text *name);
extern bool try_lock_endpoint(const Endpoint *endpoint);

/* end.c */
extern void dialog_end(Side *side, int32 error_code, const char *description);
extern void endpoint_discard_messages(const Endpoint *endpoint, const Queue *queue,
									  bool spares_unread);
extern void endpoint_remove(const Endpoint *endpoint, bool wait);
extern void endpoint_close_if_ended(const pg_uuid_t *handle);

/* timer.c */
extern void timers_cancel(const Endpoint *endpoint);
extern bool timer_can_fire(const Deadline *deadline);
extern void timer_fire(const Deadline *deadline);

static inline bool
destination_is_refused(const Destination *to)
{
	return to->verdict == VERDICT_REJECT || to->verdict == VERDICT_FAILED;
}

/* EndDialog, Error or DialogTimer (SYS-1) */
static inline bool
message_is_system(const Message *message)
{
	return message_has_type(message, END_DIALOG_TYPE) || message_has_type(message, ERROR_TYPE) ||
		   message_has_type(message, TIMER_TYPE);
}

#endif
