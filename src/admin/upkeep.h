/*
 * upkeep.h
 *	  Removing the rows that nobody else will.
 */
#ifndef BROKER_ADMIN_UPKEEP_H
#define BROKER_ADMIN_UPKEEP_H

#include "datatype/timestamp.h"
#include "storage/block.h"

typedef struct Sweep
{
	int stage;
	BlockNumber block;
	TimestampTz next_expiry;
} Sweep;

extern bool upkeep_step(Sweep *sweep);

#endif
