/*
 * index.c
 *	  The shapes of a table's indexes, which we maintain ourselves.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "table/index.h"

static IndexShape
shape_of(Relation index)
{
	Form_pg_index form = index->rd_index;
	IndexShape shape = {RelationGetRelid(index), form->indisvalid, form->indisunique,
						!heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL),
						form->indnatts};
	bool is_plain = index->rd_rel->relam == BTREE_AM_OID && shape.key_count <= MAX_INDEX_KEYS;

	for (int i = 0; is_plain && i < shape.key_count; i++)
	{
		shape.columns[i] = form->indkey.values[i] - 1;
		is_plain = shape.columns[i] >= 0;
	}
	if (!is_plain)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("broker cannot maintain index \"%s\"", RelationGetRelationName(index)),
				errhint("Drop the index."));
	return shape;
}

/*
 * Kept in rd_amcache, which the heap does not use and every invalidation frees.
 * So the result lasts only until the next lock is taken.
 */
const Indexes *
indexes_of(Relation heap)
{
	if (heap->rd_amcache == NULL)
	{
		List *oids = RelationGetIndexList(heap);
		Indexes indexes = {0};
		ListCell *cell;

		if (list_length(oids) > MAX_INDEXES)
			elog(ERROR, "table \"broker.%s\" has too many indexes", RelationGetRelationName(heap));
		foreach (cell, oids)
		{
			Relation index = index_open(lfirst_oid(cell), AccessShareLock);

			if (index->rd_index->indisready)
				indexes.shapes[indexes.count++] = shape_of(index);
			index_close(index, AccessShareLock);
		}

		/* Taking those locks may have brought news of the table, which voids its list. */
		if (!heap->rd_indexvalid)
		{
			static Indexes for_this_call;

			for_this_call = indexes;
			return &for_this_call;
		}
		heap->rd_amcache = memcpy(MemoryContextAlloc(CacheMemoryContext, sizeof(indexes)), &indexes,
								  sizeof(indexes));
	}
	return heap->rd_amcache;
}

/* The valid index that starts with a column, or InvalidOid */
Oid
index_on(Relation heap, int column)
{
	const Indexes *indexes = indexes_of(heap);

	for (int i = 0; i < indexes->count; i++)
		if (indexes->shapes[i].is_valid && indexes->shapes[i].columns[0] == column)
			return indexes->shapes[i].oid;
	return InvalidOid;
}
