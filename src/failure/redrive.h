/*
 * redrive.h
 *	  Giving dead letters back to their services.
 */
#ifndef BROKER_FAILURE_REDRIVE_H
#define BROKER_FAILURE_REDRIVE_H

#include "catalog/definitions.h"

extern int64 dead_letters_redrive(const Queue *queue, const pg_uuid_t *id);

#endif
