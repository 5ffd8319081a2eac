/*
 * fetch.h
 *	  Fetching a row by the uuid in its first column.
 */
#ifndef BROKER_FETCH_H
#define BROKER_FETCH_H

#include "catalog/table.h"
#include "store/ids.h"

extern bool row_fetch(TableId table, const pg_uuid_t *id, Row *row);
extern void row_remember(TableId table, const pg_uuid_t *id, const ItemPointerData *newest,
						 const ItemPointerData *before);

#endif
