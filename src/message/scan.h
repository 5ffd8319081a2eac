/*
 * scan.h
 *	  Going through all of a queue's rows in bounded memory.
 */
#ifndef BROKER_MESSAGE_SCAN_H
#define BROKER_MESSAGE_SCAN_H

#include "message/lane.h"
#include "table/cursor.h"

typedef void (*StorageAction)(Cursor *row, void *argument);

extern void storage_each_row(Oid storage, StorageAction action, void *argument);

/* The rows of one or two bands in the order of their positions, whatever their lanes */
typedef struct BandScan
{
	Cursor *lanes[2 * LANES];
	int count; /* of the lanes that still have a row */
	int current;
} BandScan;

extern void band_scan_begin(BandScan *scan, Oid storage, Band first, Band last);
extern Cursor *band_scan_next(BandScan *scan);
extern void band_scan_end(BandScan *scan);
extern int64 storage_last_position(Oid storage);

#endif
