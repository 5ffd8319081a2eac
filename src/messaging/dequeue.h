/*
 * dequeue.h
 *	  Choosing groups, locking them, and taking their messages in order.
 */
#ifndef BROKER_DEQUEUE_H
#define BROKER_DEQUEUE_H

#include "messaging/dialog.h"
#include "store/take.h"

typedef struct Dequeue
{
	Take take; /* first, so that its deliver function can find the rest */
	int64 max_groups;
	GroupMode locking;
	bool groups_only; /* leave unkeyed posts alone */
	bool may_wait;	  /* the caller sleeps if it gets nothing, so leave nothing half done */

	/* At most one of these */
	const pg_uuid_t *conversation;
	const pg_uuid_t *group;

	/* Results */
	pg_uuid_t last_group;
	TimestampTz next_due; /* when a held message comes back, or NEVER */
} Dequeue;

/* The queue's storage is locked.  Returns whether anything was found. */
extern bool dequeue(Dequeue *request);
extern bool queue_has_work(const Queue *queue, TimestampTz *next_due);
extern bool queue_next_message(const Queue *queue, TimestampTz *next_due, pg_uuid_t *id);
extern bool queue_is_enabled(const Queue *queue);
extern const Queue *queue_argument(FunctionCallInfo fcinfo, AclMode privilege);
extern const pg_uuid_t *message_group(const Message *message, pg_uuid_t *group);
extern void retain_received(const Queue *queue, const Message *messages, int count);

/* dialog_group.c */
extern void take_dialog_group(Dequeue *request, const pg_uuid_t *group, const Endpoint *first,
							  int64 near, Obstacle *obstacle);

/* output.c */
typedef enum MessageColumn
{
	MESSAGE_STATUS,
	MESSAGE_PRIORITY,
	MESSAGE_ORDER,
	MESSAGE_GROUP,
	MESSAGE_HANDLE,
	MESSAGE_SEQUENCE,
	MESSAGE_SERVICE,
	MESSAGE_CONTRACT,
	MESSAGE_TYPE,
	MESSAGE_BODY,
	MESSAGE_ENQUEUED_AT,
	MESSAGE_ID,
	MESSAGE_KEY,
	MESSAGE_TAG,
	MESSAGE_HEADERS,
	MESSAGE_ATTEMPTS,
	MESSAGE_COLUMNS
} MessageColumn;

/* Turns messages into the columns of broker.message. */
typedef struct Output
{
	Datum values[MESSAGE_COLUMNS];
	bool nulls[MESSAGE_COLUMNS];
	pg_uuid_t handle;
	bytea *body;
	Size body_capacity;
} Output;

extern void output_begin_row(Output *output, const Message *first, const pg_uuid_t *group);
extern void output_message(Output *output, const Message *message);
extern TupleDesc message_descriptor(void);
extern Datum message_datum(TupleDesc descriptor, const Message *message, const pg_uuid_t *group);
extern void message_deform(TupleDesc descriptor, Datum message, Row *columns);

/* poison.c */
typedef enum Claim
{
	CLAIM_LOCKED,
	CLAIM_BUSY,
	CLAIM_ORPHAN /* its endpoint has ended */
} Claim;

extern Claim claim_row(const Queue *queue, Cursor *row, pg_uuid_t *group);
extern bool poison_record(const Queue *queue, const Note *note, const char *reason);
extern TimestampTz poison_settle(const Queue *queue, bool as_keeper);
extern void poison_drop_settled_notes(const Queue *queue);
extern bool poison_disable(const Queue *queue);

/* dead_letter.c */
extern void dead_letter_add(const Queue *queue, const Message *message, const char *reason);
extern void dead_letter_add_for(const Queue *queue, const text *service, const Message *message,
								const char *reason);
extern void dead_letter_give_up(const Queue *queue, const Message *message, const char *reason);
extern bool dead_letter_discard(const Queue *queue, const pg_uuid_t *id);
extern int64 dead_letters_redrive(const Queue *queue, const pg_uuid_t *id);
extern void dead_letters_find(const Queue *queue, const pg_uuid_t *id, const pg_uuid_t *group,
							  void (*found)(Datum message, void *argument), void *argument);

/* lease.c */
extern void lease_begin(const Take *take, const Message *messages, int count, int64 duration);
extern bool lease_expire(const Queue *queue, Cursor *row);

/* due.c */
extern TimestampTz due_rows_fire(const Queue *queue);
extern void enqueue_as_post(const Message *message, const Queue *queue);

/* activation_error.c */
extern void activation_error_add(const Queue *queue, int sqlstate, const char *message,
								 const char *context, const pg_uuid_t *message_id);

extern int activation_errors_for(const Queue *queue, int sqlstate, const pg_uuid_t *message_id,
								 TimestampTz *last, bool remove);

/* notify.c */
extern void notify_event(const Queue *queue, QueueEvent event);

/* upkeep.c */
typedef struct Sweep
{
	int stage;
	BlockNumber block;
	TimestampTz next_expiry;
} Sweep;

extern bool upkeep_step(Sweep *sweep);

#endif
