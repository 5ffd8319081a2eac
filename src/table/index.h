/*
 * index.h
 *	  The shapes of a table's indexes, which we maintain ourselves.
 */
#ifndef BROKER_TABLE_INDEX_H
#define BROKER_TABLE_INDEX_H

#include "utils/relcache.h"

#define MAX_INDEXES 12
#define MAX_INDEX_KEYS 4

typedef struct IndexShape
{
	Oid oid;
	bool is_valid;
	bool is_unique;
	bool is_partial; /* ours leave out the rows whose first key is null */
	int key_count;
	int columns[MAX_INDEX_KEYS];
} IndexShape;

/* The indexes of a table that take entries */
typedef struct Indexes
{
	int count;
	IndexShape shapes[MAX_INDEXES];
} Indexes;

extern const Indexes *indexes_of(Relation heap);
extern Oid index_on(Relation heap, int column);

#endif
