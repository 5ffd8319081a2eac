/*
 * fate.c
 *	  What became of a transaction that shared memory still mentions.
 *
 * An idle queue can keep a mention through wraparound and the truncation of the
 * commit log, so the ids are kept whole.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/rel.h"

#include "catalog/cache.h"
#include "shmem/fate.h"
#include "table/cursor.h"

/* Any id of our own time tells the epoch; this saves taking XidGenLock for each. */
static FullTransactionId
recent_xid(void)
{
	static FullTransactionId recent;
	static uint64 read_in_epoch;

	if (read_in_epoch != checks_epoch)
		recent = ReadNextFullTransactionId();
	read_in_epoch = checks_epoch;
	return recent;
}

FullTransactionId
xid_widen(TransactionId xid)
{
	if (!TransactionIdIsNormal(xid))
		return InvalidFullTransactionId;

	FullTransactionId recent = recent_xid();

	return FullTransactionIdFromU64(recent.value +
									(int32) (xid - XidFromFullTransactionId(recent)));
}

/* As of the snapshot of a cursor on a table that the transaction concerned. */
Fate
xid_fate(FullTransactionId full, const Cursor *cursor)
{
	TransactionId xid = XidFromFullTransactionId(full);

	if (!FullTransactionIdIsValid(full) || !FullTransactionIdEquals(xid_widen(xid), full) ||
		FullTransactionIdPrecedes(full, xid_widen(cursor->heap->rd_rel->relfrozenxid)))
		return FATE_ABORTED;
	if (TransactionIdIsCurrentTransactionId(xid))
		return FATE_MINE;
	if (xid_is_running(xid, cursor->snapshot))
		return FATE_RUNNING;
	return TransactionIdDidCommit(xid) ? FATE_COMMITTED : FATE_ABORTED;
}
