/*
 * fetch.h
 *	  Fetching a row by the uuid in its first column.
 */
#ifndef BROKER_STORE_FETCH_H
#define BROKER_STORE_FETCH_H

#include "catalog/table.h"
#include "store/shared.h"

extern bool row_fetch(TableId table, const pg_uuid_t *id, Row *row);
extern void row_remember(TableId table, const pg_uuid_t *id, const ItemPointerData *newest,
						 const ItemPointerData *before);
extern const SharedArea fetch_area;

#endif
