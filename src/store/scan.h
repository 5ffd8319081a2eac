/*
 * scan.h
 *	  Going through all of a queue's rows, or all endpoints, in bounded memory.
 */
#ifndef BROKER_SCAN_H
#define BROKER_SCAN_H

#include "store/endpoint.h"

typedef void (*StorageAction)(Cursor *row, void *argument);
typedef void (*EndpointAction)(const Endpoint *endpoint, void *argument);

extern void storage_each_row(Oid storage, StorageAction action, void *argument);
extern void each_endpoint(EndpointAction action, void *argument);

#endif
