/*
 * cancel.h
 *	  Removing one post that has not been received.
 */
#ifndef BROKER_STORE_CANCEL_H
#define BROKER_STORE_CANCEL_H

#include "utils/uuid.h"

extern bool storage_cancel(Oid storage, const pg_uuid_t *id);

#endif
