/*
 * transaction.h
 *	  What this transaction has done to each queue, for when it ends.
 */
#ifndef BROKER_TRANSACTION_H
#define BROKER_TRANSACTION_H

#include "store/failure.h"
#include "store/tally.h"

typedef struct Touch
{
	struct Touch *next;
	struct Touch *next_in_chain; /* of those with the same hash */
	Oid storage;
	bool sent_to;
	bool arrived;
	bool redefined;
	bool dropped;
	bool moved_dialog;
	bool rolled_back;	   /* to a savepoint */
	TimestampTz first_due; /* of the rows that it wrote */
	List *discards;		   /* to be done at commit */
	Receipts receipts;
	TallyChange *tally; /* the innermost subtransaction's first */
} Touch;

extern void transaction_init(void);
extern Touch *transaction_touch(Oid storage);
extern Touch *transaction_touched(Oid storage);
extern bool transaction_has_sent_to(Oid storage);
extern void transaction_discard_at_commit(Oid storage, const pg_uuid_t *stream);
extern void transaction_finishes_prepared(void);

#endif
