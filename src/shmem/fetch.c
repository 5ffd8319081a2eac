/*
 * fetch.c
 *	  Fetching a row by the uuid in its first column.
 *
 * Shared memory remembers where rows were last seen.  That saves an index scan
 * and, while an old snapshot lasts, a walk through every version of a busy
 * endpoint.  What is found there is verified, so a stale address is harmless.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/atomics.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "message/ids.h"
#include "shmem/fetch.h"
#include "table/cursor.h"
#include "table/table.h"

#define SLOTS 65536

/* Each is 16 more bits of the hash, a block and an offset.  The newest may be uncommitted. */
typedef struct Addresses
{
	pg_atomic_uint64 newest;
	pg_atomic_uint64 before;
} Addresses;

static Addresses *addresses;

static Size
fetch_size(void)
{
	return SLOTS * sizeof(Addresses);
}

static void
fetch_start(void *memory, bool is_new)
{
	addresses = memory;
	for (int i = 0; is_new && i < SLOTS; i++)
	{
		pg_atomic_init_u64(&addresses[i].newest, 0);
		pg_atomic_init_u64(&addresses[i].before, 0);
	}
}

const SharedArea fetch_area = {"broker row addresses", fetch_size, fetch_start};

static uint32
hash_of(TableId table, const pg_uuid_t *id)
{
	return hash_bytes(id->data, UUID_LEN) ^ murmurhash32(MyDatabaseId * TABLE_IDS + table);
}

static void
remember(pg_atomic_uint64 *address, uint32 hash, const ItemPointerData *tid)
{
	if (tid != NULL)
		pg_atomic_write_u64(address, (uint64) (hash >> 16) << 48 |
										 (uint64) ItemPointerGetBlockNumberNoCheck(tid) << 16 |
										 ItemPointerGetOffsetNumberNoCheck(tid));
}

/* Either address may be NULL, to leave it as it is. */
void
row_remember(TableId table, const pg_uuid_t *id, const ItemPointerData *newest,
			 const ItemPointerData *before)
{
	uint32 hash = hash_of(table, id);

	remember(&addresses[hash % SLOTS].before, hash, before);
	remember(&addresses[hash % SLOTS].newest, hash, newest);
}

static bool
block_exists(Relation heap, BlockNumber block)
{
	/* While we hold a lock on the table, it is at least as long as we last saw it. */
	BlockNumber seen = RelationGetSmgr(heap)->smgr_cached_nblocks[MAIN_FORKNUM];

	return (seen != InvalidBlockNumber && block < seen) || block < RelationGetNumberOfBlocks(heap);
}

static HeapTuple
copy_if_current(Relation heap, uint64 address, const pg_uuid_t *id)
{
	BlockNumber block = (BlockNumber) (address >> 16);
	OffsetNumber offset = (OffsetNumber) address;
	HeapTuple copy = NULL;

	if (offset == InvalidOffsetNumber || !block_exists(heap, block))
		return NULL;

	Buffer buffer = ReadBuffer(heap, block);
	Page page = BufferGetPage(buffer);

	/* As an index scan would, so that the next update finds room in the page. */
	heap_page_prune_opt(heap, buffer);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (offset <= PageGetMaxOffsetNumber(page) && ItemIdIsNormal(PageGetItemId(page, offset)))
	{
		ItemId item = PageGetItemId(page, offset);
		HeapTupleData tuple = {.t_len = ItemIdGetLength(item),
							   .t_tableOid = RelationGetRelid(heap),
							   .t_data = (HeapTupleHeader) PageGetItem(page, item)};

		ItemPointerSet(&tuple.t_self, block, offset);
		if (id_equal((const pg_uuid_t *) GETSTRUCT(&tuple), id) &&
			HeapTupleSatisfiesVisibility(&tuple, SnapshotSelf, buffer))
			copy = heap_copytuple(&tuple);
	}
	UnlockReleaseBuffer(buffer);
	return copy;
}

/* False does not mean that there is no such row. */
static bool
row_fetch_remembered(TableId table, const pg_uuid_t *id, Row *row)
{
	uint32 hash = hash_of(table, id);
	Addresses *slot = &addresses[hash % SLOTS];
	uint64 candidates[] = {pg_atomic_read_u64(&slot->newest), pg_atomic_read_u64(&slot->before)};
	HeapTuple tuple = NULL;

	for (int i = 0; i < lengthof(candidates) && tuple == NULL; i++)
	{
		if (candidates[i] >> 48 != hash >> 16)
			continue;

		Relation heap = table_open(table_oid(table), AccessShareLock);

		tuple = copy_if_current(heap, candidates[i], id);
		if (tuple != NULL)
			row_from_tuple(row, tuple, heap);
		table_close(heap, NoLock);
	}
	return tuple != NULL;
}

/* The newest version that is committed or our own, in the current memory context. */
bool
row_fetch(TableId table, const pg_uuid_t *id, Row *row)
{
	Cursor cursor;

	if (row_fetch_remembered(table, id, row))
		return true;
	cursor_find(&cursor, table, 0, PointerGetDatum(id));

	bool found = cursor_next(&cursor);

	if (found)
	{
		cursor_copy_row(&cursor, row);
		row_remember(table, id, NULL, &row->tid);
	}
	cursor_close(&cursor);
	return found;
}
