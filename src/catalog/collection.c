/*
 * collection.c
 *	  Each backend's compiled XML schema collections.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "body/xml_schema.h"
#include "catalog/collection.h"
#include "catalog/lookup.h"
#include "table/cursor.h"
#include "table/table.h"
#include "values.h"

typedef struct CompiledCollection
{
	Oid table; /* ids start over when the extension is created again */
	int32 id;
	XmlSchemas *schemas;
	struct CompiledCollection *next;
} CompiledCollection;

/* A collection that changes gets a new id, so it stays compiled through other DDL. */
const XmlSchemas *
catalog_xml_schemas(const char *collection)
{
	static CompiledCollection *all;
	int32 id = ((const Named *) catalog_require(TABLE_SCHEMA_COLLECTION, collection))->id;
	Oid table = table_oid(TABLE_SCHEMA_COLLECTION);
	CompiledCollection *compiled;
	Cursor cursor;

	for (compiled = all; compiled != NULL; compiled = compiled->next)
		if (compiled->id == id && compiled->table == table)
			return compiled->schemas;

	cursor_find(&cursor, TABLE_SCHEMA_COLLECTION, DEF_ID, Int32GetDatum(id));
	if (!cursor_next(&cursor))
		catalog_report_unknown(TABLE_SCHEMA_COLLECTION, collection);

	MemoryContext owner =
		AllocSetContextCreate(CurrentMemoryContext, "broker XML schemas", ALLOCSET_SMALL_SIZES);
	XmlSchemas *schemas =
		xml_schemas_compile(text_array_to_list(cursor.values[COLLECTION_SCHEMAS]), owner);

	cursor_close(&cursor);
	compiled = MemoryContextAlloc(owner, sizeof(*compiled));
	*compiled = (CompiledCollection){table, id, schemas, all};
	MemoryContextSetParent(owner, TopMemoryContext);
	all = compiled;
	return schemas;
}
