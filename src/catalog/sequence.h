/*
 * sequence.h
 *	  Drawing ranges from broker's sequences.
 */
#ifndef BROKER_CATALOG_SEQUENCE_H
#define BROKER_CATALOG_SEQUENCE_H

#include "catalog/table.h"

extern int64 sequence_reserve(TableId table, int64 in_use, int64 more);

#endif
