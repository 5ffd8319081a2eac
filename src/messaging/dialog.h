/*
 * dialog.h
 *	  Dialogs: their endpoints' lives, and getting messages from one to the other.
 */
#ifndef BROKER_DIALOG_H
#define BROKER_DIALOG_H

#include "store/endpoint.h"
#include "store/group.h"

/* The codes that the broker puts in Error messages (ERR-1) */
#define DIALOG_CONTRACT_NOT_ACCEPTED (-8408)
#define DIALOG_BODY_INVALID (-8430)
#define DIALOG_FAR_ENDPOINT_GONE (-8462)
#define DIALOG_FAR_SERVICE_DROPPED (-8470)
#define DIALOG_CONTRACT_DROPPED (-8487)
#define DIALOG_LIFETIME_EXPIRED (-8489)
#define DIALOG_NO_SUCH_SERVICE (-8490)
#define DIALOG_NO_PERMISSION (-8494)
#define DIALOG_BODY_MALFORMED (-8499)
#define DIALOG_XML_INVALID (-9615)
#define DIALOG_DATABASE_RESTORED (-9719)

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
	VERDICT_HOLD,
	VERDICT_REJECT,
	VERDICT_DISCARD /* the far side has ended */
} Verdict;

/* Where a side's messages go */
typedef struct Destination
{
	Verdict verdict;
	int32 code;
	const char *reason;
	bool far_exists;
	const Queue *queue;
	Envelope envelope; /* all but the type */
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
extern void group_join(const pg_uuid_t *id, const Service *service, bool create);
extern void group_leave(const Queue *queue, const pg_uuid_t *id);

/* deliver.c */
extern text *stored_name(const Named *named);
extern char *body_fault(const MessageType *type, Body body);
extern void destination_find(const Side *side, bool is_first, LOCKMODE mode, Destination *to);
extern bool deliver(const Side *side, Destination *to, const MessageType *type, Body body,
					int64 sequence);
extern void dialog_error(const pg_uuid_t *handle, int32 code, const char *description);
extern void warn_if_copy(void);

/* send.c */
extern void send_system_message(Side *side, Destination *to, const char *type, Body body);
extern void destination_open(Side *side, Destination *to);

/* transmission.c */
extern void transmission_hold(Side *side, const MessageType *type, Body body, int64 sequence);
extern bool transmission_drain(const Side *side);
extern void transmission_discard(const Endpoint *endpoint);
extern bool transmission_retry(bool after_commit);

/* end.c */
extern void dialog_end(Side *side, int32 error_code, const char *description);
extern void endpoint_discard_messages(const Endpoint *endpoint, const Queue *queue);
extern void endpoint_remove(const Endpoint *endpoint, bool wait);
extern void endpoint_close_if_ended(const pg_uuid_t *handle);

/* timer.c */
extern void timers_cancel(const Endpoint *endpoint);
extern TimestampTz timers_fire(void);

#endif
