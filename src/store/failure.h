/*
 * failure.h
 *	  Counting receives that are rolled back.
 */
#ifndef BROKER_FAILURE_H
#define BROKER_FAILURE_H

#include "access/xact.h"

#include "store/row.h"

#define MAX_NOTES 32
#define MAX_PREPARED_RECEIPTS 4

/* A failure that its message's row does not show yet.  The message is first in that row. */
typedef struct Note
{
	int64 position;
	TimestampTz held_until; /* or 0 */
	TimestampTz settle_at;	/* when the keeper should write it down */
	int32 attempts;
	int16 lane;
	bool in_the_way; /* of other messages, until it is written down */
	bool was_fatal;	 /* its handler's process ended, and could not report it */
	bool is_dead;	 /* to be moved to the dead letters */
} Note;

/* What a receive must know before it starts */
typedef struct Caution
{
	int note_count;
	bool must_settle; /* a note stands in the way of other messages */
	bool disabled;	  /* by poison, and the definition does not say so yet */
	int64 singles;	  /* how many receives take one message, to find which fails a batch */
	TimestampTz holds_until;
	bool knows_leases;
	bool has_leases; /* on groups; once true, it stays so */
} Caution;

/* What one subtransaction has received from one queue.  The first message answers for all. */
typedef struct Receipt
{
	struct Receipt *next;
	SubTransactionId subtransaction;
	pg_uuid_t group;
	int64 position;
	int64 count;
	int32 attempts;
	int16 lane;
	bool several;	 /* groups, or unkeyed posts */
	bool narrowed;	 /* the receive was cut down to one message */
	bool shares_row; /* with messages that were not taken */

	/* Once it has been rolled back */
	int times;
	SubTransactionId consumed_in;
} Receipt;

typedef struct Receipts
{
	Receipt *open; /* innermost subtransaction first */
	Receipt *failed;
	Queue queue; /* for its policy; its strings are not to be used */
	bool by_handler;
} Receipts;

typedef struct PreparedReceipt
{
	TransactionId xid;
	Receipt receipt;
} PreparedReceipt;

/* In shared memory */
typedef struct Failures
{
	Caution caution;
	int in_a_row; /* PSN-2 */
	int tried_since_crash;
	Note notes[MAX_NOTES];
	PreparedReceipt prepared[MAX_PREPARED_RECEIPTS];
} Failures;

/* What this backend's transactions have come to, so that a reader can tell if it gets anywhere */
extern uint64 receives_committed;
extern uint64 receives_failed;
extern uint64 receives_empty; /* that would have taken any message */

/* receipt.c */
extern void receipts_add(const Queue *queue, bool by_handler, Receipt receipt);
extern void receipts_consume(Oid storage, int16 lane, int64 from, int64 to);
extern int receipts_failures(const Message *message);
extern void receipts_end_subtransaction(Receipts *receipts, SubTransactionId id,
										SubTransactionId parent, bool committed);
extern void receipts_end_transaction(Receipts *receipts, XactEvent event);
extern void receipts_finish_prepared(void);

/* failure.c */
extern Note failure_judge(const Queue *queue, bool by_handler, int attempts, bool alone);
extern void failure_charge(const Queue *queue, bool by_handler, const Receipt *receipt);
extern void failures_note_success(Oid storage, int64 count);
extern void failures_note_hold(Oid storage, TimestampTz until);
extern void failures_note_leases(Oid storage, bool found);
extern void failures_disable(Oid storage);
extern Caution failures_caution(Oid storage);
extern bool failures_apply(Message *message);
extern int failures_copy_notes(Oid storage, Note *notes);
extern void failures_drop_note(Oid storage, const Note *copy);
extern void failures_forgive(Oid storage);

#endif
