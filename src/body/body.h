/*
 * body.h
 *	  Message bodies: from SQL values to bytes, and the checks on those bytes.
 *
 * This folder knows nothing of queues or the catalog, so any layer may call it.
 */
#ifndef BROKER_BODY_BODY_H
#define BROKER_BODY_BODY_H

#include "nodes/pg_list.h"

#include "compat.h"

#define MAX_BODY_BYTES (512 * 1024 * 1024)

#define SYSTEM_TYPE_PREFIX "http://schemas.microsoft.com/SQL/ServiceBroker/"
#define END_DIALOG_TYPE SYSTEM_TYPE_PREFIX "EndDialog"
#define ERROR_TYPE SYSTEM_TYPE_PREFIX "Error"
#define TIMER_TYPE SYSTEM_TYPE_PREFIX "DialogTimer"

/* data is NULL for "no body", which differs from an empty one. */
typedef struct Body
{
	const char *data;
	int length;
} Body;

#define NO_BODY ((Body){NULL, 0})

/* Of a bytea or a text that is not toasted, which it points into; no body for NULL. */
static inline Body
body_from_bytes(const struct varlena *value)
{
	return value ? (Body){VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)} : NO_BODY;
}

typedef struct XmlSchemas XmlSchemas;

#endif
