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

extern Claim claim_row(const Queue *queue, Cursor *row, pg_uuid_t *group);
extern bool poison_record(const Queue *queue, const Note *note, const char *reason);
extern TimestampTz poison_settle(const Queue *queue, bool as_keeper);
extern void poison_drop_settled_notes(const Queue *queue);
extern bool poison_disable(const Queue *queue);

/* dead_letter.c */
extern void dead_letter_add(const Queue *queue, const Message *message, const char *reason);
extern void dead_letter_add_for(const Queue *queue, const text *service, const Message *message,
								const char *reason);
extern void dead_letter_add_half(const Queue *queue, const text *service, const Message *message,
								 const char *reason, Oid poster);
extern bool dead_letter_find_half(const pg_uuid_t *id, Row *message, Oid *poster);
extern void dead_letters_forget_unsent(const pg_uuid_t *handle);
extern void dead_letters_bury_unread(const Side *side, const char *reason);
extern void dead_letter_give_up(const Queue *queue, const Message *message, const char *reason);
extern bool dead_letter_discard(const Queue *queue, const pg_uuid_t *id);
extern int64 dead_letters_redrive(const Queue *queue, const pg_uuid_t *id);
extern void dead_letters_find(const Queue *queue, const pg_uuid_t *id, const pg_uuid_t *group,
							  void (*found)(Datum message, void *argument), void *argument);

/* activation_error.c */
extern void activation_error_add(const Queue *queue, int sqlstate, const char *message,
								 const char *context, const pg_uuid_t *message_id);

extern int activation_errors_for(const Queue *queue, int sqlstate, const pg_uuid_t *message_id,
								 TimestampTz *last, bool remove);

#endif
