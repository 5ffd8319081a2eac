/*
 * firing.h
 *	  Firing due rows so that one that fails stops no other.
 */
#ifndef BROKER_ADMIN_FIRING_H
#define BROKER_ADMIN_FIRING_H

#include "catalog/definitions.h"
#include "table/cursor.h"

typedef enum FiringMode
{
	FIRE_TOGETHER, /* an error fails the transaction */
	FIRE_SINGLY	   /* each in a subtransaction, to find the row that failed the last one */
} FiringMode;

typedef struct Firing
{
	FiringMode mode;
	const Queue *queue; /* NULL for deadlines */

	/* False if another transaction is in the way. */
	bool (*fire)(const Queue *queue, Cursor *row);

	/* Adds a failure to activation_errors. */
	void (*record)(const Queue *queue, Cursor *row, const ErrorData *error);

	int failures;
} Firing;

extern bool firing_act(Cursor *row, void *argument, TimestampTz *next);

#endif
