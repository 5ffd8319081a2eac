/*
 * xml_schema.h
 *	  A compiled schema collection, which is opaque outside this folder.
 */
#ifndef BROKER_BODY_XML_SCHEMA_H
#define BROKER_BODY_XML_SCHEMA_H

#include <libxml/xmlschemas.h>

#include "body/body.h"

struct XmlSchemas
{
	xmlSchemaPtr schema;
	MemoryContextCallback on_reset;
};

/* Raises on a bad schema; the result lives until owner is reset or deleted */
extern XmlSchemas *xml_schemas_compile(List *documents, MemoryContext owner);

#endif
