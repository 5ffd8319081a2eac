/*
 * fate.h
 *	  What became of a transaction that shared memory still mentions.
 */
#ifndef BROKER_SHMEM_FATE_H
#define BROKER_SHMEM_FATE_H

#include "access/transam.h"

#include "table/cursor.h"

typedef enum Fate
{
	FATE_MINE,
	FATE_RUNNING,
	FATE_COMMITTED,
	FATE_ABORTED /* or too old to tell, or no transaction at all */
} Fate;

extern FullTransactionId xid_widen(TransactionId xid);
extern Fate xid_fate(FullTransactionId full, const Cursor *cursor);

#endif
