/*
 * xml_schema.c
 *	  Compile a collection of XML schemas into one.
 *
 * libxml2 compiles a single document, and finds others only by location.  So we
 * write a root that imports each namespace of the collection from a document,
 * also ours, that includes the user's schemas for that namespace.
 *
 * Invariant: the only locations libxml2 sees are ours, and our loader serves
 * them from memory.
 */
#include "postgres.h"

#include <libxml/parserInternals.h>

#include "lib/stringinfo.h"

#include "body/encoding.h"
#include "body/scratch.h"
#include "body/xml_scan.h"
#include "body/xml_schema.h"
#include "errors.h"

#define XSD_NAMESPACE "http://www.w3.org/2001/XMLSchema"
#define LOCATION_FORMAT "schema-%d"

typedef struct Source
{
	char *text;		 /* UTF-8 */
	char *namespace; /* the target, escaped for an attribute; empty for none */
} Source;

/* What the loader serves while compiling; it takes no argument of ours. */
static List *served_texts;

static void
refuse(const char *detail)
{
	ereport(ERROR, (errcode(ERRCODE_BROKER_INVALID_SCHEMA), errmsg("invalid XML schema collection"),
					errdetail_internal("%s", detail)));
}

static bool
is_xsd_element(xmlNodePtr node, const char *name)
{
	return node->type == XML_ELEMENT_NODE && node->ns != NULL &&
		   xmlStrEqual(node->ns->href, BAD_CAST XSD_NAMESPACE) &&
		   xmlStrEqual(node->name, BAD_CAST name);
}

/* Moves a string from libxml2's memory to ours. */
static char *
take_string(xmlChar *string)
{
	if (string == NULL)
		xml_out_of_memory();

	char *copy = pstrdup((char *) string);

	xmlFree(string);
	return copy;
}

/* Like SQL Server, we ignore an import's location, and refuse what has only a location. */
static void
remove_locations(xmlNodePtr root, int number)
{
	for (xmlNodePtr node = root->children; node != NULL; node = node->next)
	{
		if (is_xsd_element(node, "include") || is_xsd_element(node, "redefine"))
			refuse(psprintf(
				"Schema %d uses \"%s\", which is not supported; the schemas of a collection see one another without it.",
				number, node->name));
		if (is_xsd_element(node, "import"))
			xmlUnsetProp(node, BAD_CAST "schemaLocation");
	}
}

static Source
source_from_tree(xmlDocPtr tree, int number)
{
	xmlNodePtr root = xmlDocGetRootElement(tree);
	Source source = {.namespace = ""};
	xmlChar *text;
	int length;

	if (!is_xsd_element(root, "schema"))
		refuse(psprintf("The root of schema %d is not \"schema\" in namespace \"%s\".", number,
						XSD_NAMESPACE));
	remove_locations(root, number);

	if (xmlHasNsProp(root, BAD_CAST "targetNamespace", NULL))
	{
		char *namespace = take_string(xmlGetNoNsProp(root, BAD_CAST "targetNamespace"));

		source.namespace = take_string(xmlEncodeSpecialChars(tree, BAD_CAST namespace));
	}
	xmlDocDumpMemoryEnc(tree, &text, &length, "UTF-8");
	source.text = take_string(text);
	return source;
}

static void
source_read(Source *source, const char *document, int number)
{
	Body utf8 = encoding_skip_mark(body_from_text(document, strlen(document)));
	char *problem = xml_scan(utf8, NULL, NULL);

	if (problem != NULL)
		refuse(psprintf("Schema %d is not acceptable XML. %s", number, problem));

	XmlGuard guard;
	volatile xmlDocPtr tree = NULL;

	xml_guard_begin(&guard);
	PG_TRY();
	{
		tree = xmlReadMemory(utf8.data, utf8.length, NULL, NULL, XML_OPTIONS);
		if (tree == NULL)
			xml_out_of_memory();
		*source = source_from_tree(tree, number);
	}
	PG_FINALLY();
	{
		xmlFreeDoc(tree);
		xml_guard_end(&guard);
	}
	PG_END_TRY();
}

/* Adds a document for the loader to serve, and returns its location. */
static char *
serve(char *text)
{
	served_texts = lappend(served_texts, text);
	return psprintf(LOCATION_FORMAT, list_length(served_texts));
}

static xmlParserInputPtr
load_served(const char *location, const char *id, xmlParserCtxtPtr parser)
{
	int number;

	if (location == NULL || sscanf(location, LOCATION_FORMAT, &number) != 1 || number < 1 ||
		number > list_length(served_texts))
		return NULL;
	return xmlNewStringInputStream(parser, list_nth(served_texts, number - 1));
}

/* Includes every source that has the namespace of the first, and marks it done. */
static char *
include_namespace(Source *sources, int count)
{
	StringInfo includes = makeStringInfo();

	for (int i = 0; i < count; i++)
	{
		if (strcmp(sources[i].namespace, sources[0].namespace) != 0)
			continue;
		appendStringInfo(includes, "<include schemaLocation=\"%s\"/>", serve(sources[i].text));
		sources[i].text = NULL;
	}
	return includes->data;
}

static char *
write_root(Source *sources, int count)
{
	StringInfo root = makeStringInfo();

	served_texts = NIL;
	appendStringInfoString(root, "<schema xmlns=\"" XSD_NAMESPACE "\">");
	for (int i = 0; i < count; i++)
	{
		if (sources[i].text == NULL)
			continue;

		char *namespace = sources[i].namespace;
		char *includes = include_namespace(sources + i, count - i);

		if (namespace[0] == '\0')
			appendStringInfoString(root, includes);
		else
			appendStringInfo(
				root, "<import namespace=\"%s\" schemaLocation=\"%s\"/>", namespace,
				serve(psprintf("<schema xmlns=\"%s\" targetNamespace=\"%s\">%s</schema>",
							   XSD_NAMESPACE, namespace, includes)));
	}
	appendStringInfoString(root, "</schema>");
	return root->data;
}

static void
compile(XmlSchemas *schemas, const char *root)
{
	XmlGuard guard;
	volatile xmlSchemaParserCtxtPtr compiler = NULL;

	xml_guard_begin(&guard);
	PG_TRY();
	{
		xmlSetExternalEntityLoader(load_served);
		compiler = xmlSchemaNewMemParserCtxt(root, strlen(root));
		schemas->schema = xmlSchemaParse(compiler);
	}
	PG_FINALLY();
	{
		xmlSchemaFreeParserCtxt(compiler);
		xml_guard_end(&guard);
	}
	PG_END_TRY();

	if (guard.out_of_memory)
		xml_out_of_memory();
	if (schemas->schema == NULL)
		refuse(guard.problem != NULL ? guard.problem : "The schemas do not compile.");
}

static void
free_schema(void *schemas)
{
	xmlSchemaFree(((XmlSchemas *) schemas)->schema);
}

XmlSchemas *
xml_schemas_compile(List *documents, MemoryContext owner)
{
	int count = list_length(documents);

	if (count == 0)
		refuse("A collection needs at least one schema.");

	XmlSchemas *schemas = MemoryContextAllocZero(owner, sizeof(XmlSchemas));

	schemas->on_reset = (MemoryContextCallback){.func = free_schema, .arg = schemas};
	MemoryContextRegisterResetCallback(owner, &schemas->on_reset);

	MemoryContext caller = scratch_begin();
	Source *sources = palloc(count * sizeof(Source));

	for (int i = 0; i < count; i++)
		source_read(&sources[i], list_nth(documents, i), i + 1);
	compile(schemas, write_root(sources, count));
	scratch_end(caller, NULL);
	return schemas;
}
