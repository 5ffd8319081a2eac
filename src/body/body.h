/*
 * body.h
 *	  Message bodies: from SQL values to bytes, and the checks on those bytes.
 *
 * This folder knows nothing of queues or the catalog, so any layer may call it.
 */
#ifndef BROKER_BODY_H
#define BROKER_BODY_H

#include "fmgr.h"
#include "nodes/pg_list.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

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

/* convert.c; results may point into the value, or are in the current memory context */
extern Body body_from_argument(FunctionCallInfo fcinfo, int argument);
extern Body *bodies_from_argument(FunctionCallInfo fcinfo, int argument, int *count);

/* settings.c */
extern bool type_names_objects(Oid type, int32 modifier);
extern void with_fixed_settings(bool names_objects, void (*action)(void *argument), void *argument);

/* encoding.c; results are as convert.c's */
extern Body body_from_text(const char *text, int length);
extern text *body_as_text_or_null(Body body);

/* error_body.c (SYS-3); descriptions are in the database's encoding */
extern Body error_body_make(int32 code, const char *description);
extern bool error_body_parse(Body body, int32 *code, char **description);

/* validate_*.c: NULL for a valid body, otherwise a sentence that says what is wrong */
typedef struct XmlSchemas XmlSchemas;

extern char *body_check_json(Body body);
extern char *body_check_json_grammar(Body utf8);
extern char *body_check_xml(Body body, const XmlSchemas *schemas_or_null);

/* xml_schema.c: raises on a bad schema; the result lives until owner is reset or deleted */
extern XmlSchemas *xml_schemas_compile(List *documents, MemoryContext owner);

#endif
