/*
 * transaction.h
 *	  The store's part in ending a transaction.
 */
#ifndef BROKER_STORE_TRANSACTION_H
#define BROKER_STORE_TRANSACTION_H

#include "utils/uuid.h"

extern void transaction_init(void);
extern void transaction_discard_at_commit(Oid storage, const pg_uuid_t *stream);
extern void transaction_finishes_prepared(void);

#endif
