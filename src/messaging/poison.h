/*
 * poison.h
 *	  What becomes of messages that fail.
 */
#ifndef BROKER_POISON_H
#define BROKER_POISON_H

#include "messaging/dialog.h"
#include "store/failure.h"

/* poison.c */
typedef enum Claim
{
	CLAIM_LOCKED,
	CLAIM_BUSY,
	CLAIM_ORPHAN /* its endpoint has ended */
} Claim;

/* Which notes to write down */
typedef enum Settling
{
	SETTLE_DUE,		   /* for the keeper */
	SETTLE_IN_THE_WAY, /* for a receiver */
	SETTLE_YIELDING	   /* those of them that leave the receiver something to take */
} Settling;

extern Claim claim_row(const Queue *queue, Cursor *row, pg_uuid_t *group);
extern bool poison_record(const Queue *queue, const Note *note, const char *last_error);
extern void poison_explain(const Queue *queue, int64 position, int sqlstate, const char *message);
extern TimestampTz poison_settle(const Queue *queue, Settling what);
extern void poison_report_incidents(const Queue *queue);
extern void poison_charge_crashes(const Queue *queue);
extern void poison_drop_settled_notes(const Queue *queue);
extern bool poison_disable(const Queue *queue);

/* dead_letter.c */
enum
{
	LETTER_QUEUE,
	LETTER_ORDER,
	LETTER_MESSAGE_ID,
	LETTER_KEY_GROUP,
	LETTER_REASON,
	LETTER_MESSAGE,
	LETTER_HALF_POSTER
};

extern void dead_letter_add(const Queue *queue, const Message *message, const char *reason);
extern void dead_letter_add_for(const Queue *queue, const text *service, const Message *message,
								const char *reason);
extern void dead_letter_add_half(const Queue *queue, const text *service, const Message *message,
								 const char *reason, Oid poster);
extern bool dead_letter_find_half(const pg_uuid_t *id, Row *message, Oid *poster);
extern void dead_letters_forget_unsent(const pg_uuid_t *handle);
extern void dead_letters_bury(const Side *side, Band band, const char *reason);
extern bool dead_letter_ended(const Queue *queue, const pg_uuid_t *handle);
extern const char *forced_end_reason(const Queue *queue, const pg_uuid_t *handle);
extern bool stray_remove(Cursor *row, void *queue);
extern void dead_letter_give_up(const Queue *queue, const Message *message, const char *reason);
extern bool dead_letter_discard(const Queue *queue, const pg_uuid_t *id);
extern int64 dead_letters_redrive(const Queue *queue, const pg_uuid_t *id);
extern void dead_letters_find(const Queue *queue, const pg_uuid_t *id, const pg_uuid_t *group,
							  void (*found)(Datum message, void *argument), void *argument);

/* activation_error.c */
extern void activation_error_add(const Queue *queue, const ErrorData *error,
								 const pg_uuid_t *message_id);
extern void activation_error_add_at(const Queue *queue, const ErrorData *error,
									const pg_uuid_t *message_id, TimestampTz occurred_at);

#endif
