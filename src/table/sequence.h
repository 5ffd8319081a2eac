/*
 * sequence.h
 *	  Drawing ranges from broker's sequences.
 */
#ifndef BROKER_TABLE_SEQUENCE_H
#define BROKER_TABLE_SEQUENCE_H

#include "table/table.h"

extern int64 sequence_reserve(TableId table, int64 in_use, int64 more);

#endif
