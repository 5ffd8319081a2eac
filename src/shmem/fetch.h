/*
 * fetch.h
 *	  Fetching a row by the uuid in its first column.
 */
#ifndef BROKER_SHMEM_FETCH_H
#define BROKER_SHMEM_FETCH_H

#include "shmem/shared.h"
#include "table/table.h"

extern bool row_fetch(TableId table, const pg_uuid_t *id, Row *row);
extern void row_remember(TableId table, const pg_uuid_t *id, const ItemPointerData *newest,
						 const ItemPointerData *before);
extern const SharedArea fetch_area;

#endif
