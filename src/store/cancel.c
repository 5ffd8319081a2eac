/*
 * cancel.c
 *	  Removing one post that has not been received.
 *
 * Rewriting the rest of its row would lock those posts too, and two transactions
 * that cancel different posts could deadlock.  So it only marks the post, under a
 * lock on the row that other cancels share and that keeps receivers out.  They stop
 * at the row, so this needs no group lock.
 */
#include "postgres.h"

#include "storage/lmgr.h"

#include "message/ids.h"
#include "message/marks.h"
#include "message/row.h"
#include "store/cancel.h"
#include "store/find.h"
#include "store/touch.h"
#include "store/writer.h"
#include "table/cursor.h"
#include "table/table.h"
#include "table/write.h"

typedef enum Cancelling
{
	CANCEL_MISSED,
	CANCEL_DONE,
	CANCEL_OVERTAKEN /* another transaction came first, and has ended */
} Cancelling;

/* Looking for a mark and writing one are two steps, so those who cancel one post take turns. */
static Cancelling
mark_post(Cursor *row, const Message *post)
{
	TransactionId rival = InvalidTransactionId;
	bool is_marked = false;
	Version version;

	transaction_touch(post->envelope->storage);
	if (relation_lock_row(row->heap, &row->tuple->t_self, LockTupleKeyShare, true) != TM_Ok)
		return CANCEL_OVERTAKEN;

	LOCKTAG turn = table_take_turn(TABLE_GROUP_LOCK, &post->id);

	Cursor *mark = marks_find(row, NULL);

	if (mark == NULL)
		elog(ERROR, "table \"broker.%s\" cannot have marks", RelationGetRelationName(row->heap));
	while (cursor_next_version(mark, &version))
		if (version != VERSION_DEAD &&
			id_equal(DatumGetUUIDP(mark->values[ROW_MESSAGE_ID]), &post->id))
		{
			is_marked = true;
			rival = version == VERSION_ARRIVING ? mark->xid : rival;
		}

	if (!is_marked)
		storage_mark(row, post);
	LockRelease(&turn, ExclusiveLock, false);
	if (TransactionIdIsValid(rival))
		XactLockTableWait(rival, NULL, NULL, XLTW_None);
	return is_marked ? CANCEL_OVERTAKEN : CANCEL_DONE;
}

/* Nobody else has a reason to lock a row whose other posts are gone, so that is deleted. */
static Cancelling
delete_last(Cursor *row)
{
	Bitmapset *marked;

	if (!storage_delete(row, true, &marked))
		return CANCEL_OVERTAKEN;
	CommandCounterIncrement();
	return bms_num_members(marked) < ROW_COUNT_OF(row) ? CANCEL_DONE : CANCEL_MISSED;
}

static Cancelling
try_row(Cursor *row, const pg_uuid_t *id)
{
	int count;

	if (ROW_BAND_OF(row) > BAND_DELAYED || !row_has_posts(row))
		return CANCEL_MISSED;
	if (ROW_COUNT_OF(row) == 1)
		return id_equal(DatumGetUUIDP(row->values[ROW_MESSAGE_ID]), id) ? delete_last(row)
																		: CANCEL_MISSED;

	const Message *posts = row_unpack(row, &count);

	for (int i = 0; i < count; i++)
		if (id_equal(&posts[i].id, id))
			return count == 1 ? delete_last(row) : mark_post(row, &posts[i]);
	return CANCEL_MISSED;
}

/* It waits for a transaction that has the post's row, since that may write the post back. */
bool
storage_cancel(Oid storage, const pg_uuid_t *id)
{
	Cancelling outcome;

	do
	{
		Cursor row;

		outcome = CANCEL_MISSED;
		storage_find_id(&row, storage, id);
		while (outcome == CANCEL_MISSED && cursor_next(&row))
			outcome = try_row(&row, id);
		cursor_close(&row);
	} while (outcome == CANCEL_OVERTAKEN);
	return outcome == CANCEL_DONE;
}
