/*
 * error_body.c
 *	  Write and read the body of an Error message (SYS-3).
 *
 * XML has no way to spell most control characters.  We write such a character
 * as _xHHHH_, as SQL/XML does in names, and likewise an underscore that could
 * be taken for the start of one.
 */
#include "postgres.h"

#include "common/string.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "body/encoding.h"
#include "body/error_body.h"
#include "body/xml_scan.h"

#define ESCAPE_LENGTH 7 /* _xHHHH_ */
#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

typedef struct ErrorReader
{
	int depth;
	bool is_error; /* by its root */
	StringInfo code;
	StringInfo description;
	StringInfo current; /* one of those two, or NULL */
} ErrorReader;

static bool
xml_lacks(pg_wchar c)
{
	return (c > 0 && c < ' ' && c != '\t' && c != '\n' && c != '\r') || c == 0xFFFE || c == 0xFFFF;
}

static bool
starts_like_escape(const char *at)
{
	return at[0] == '_' && at[1] == 'x' && strspn(at + 2, "0123456789ABCDEF") == 4;
}

static void
append_escaped(StringInfo xml, const char *utf8)
{
	const char *end = utf8 + strlen(utf8);

	for (const char *at = utf8; at < end;)
	{
		int length = pg_encoding_verifymbchar(PG_UTF8, at, end - at);
		pg_wchar c = length < 0 ? 0 : utf8_to_unicode((const unsigned char *) at);

		if (length < 0)
			appendStringInfoString(xml, REPLACEMENT_CHARACTER);
		else if (c == '&')
			appendStringInfoString(xml, "&amp;");
		else if (c == '<')
			appendStringInfoString(xml, "&lt;");
		else if (c == '>')
			appendStringInfoString(xml, "&gt;");
		else if (c == '\r')
			appendStringInfoString(xml, "&#xD;"); /* a parser turns a bare one into a newline */
		else if (xml_lacks(c) || starts_like_escape(at))
			appendStringInfo(xml, "_x%04X_", c);
		else
			appendBinaryStringInfo(xml, at, length);
		at += Max(length, 1);
	}
}

Body
error_body_make(int32 code, const char *description)
{
	StringInfo xml = makeStringInfo();

	/* SQL_ASCII may hold any bytes, and an error must get through all the same. */
	if (GetDatabaseEncoding() != PG_SQL_ASCII)
		description = body_from_text(description, strlen(description)).data;

	appendStringInfo(xml, "<Error xmlns=\"" ERROR_TYPE "\"><Code>%d</Code><Description>", code);
	append_escaped(xml, description);
	appendStringInfoString(xml, "</Description></Error>");
	return (Body){xml->data, xml->len};
}

/* Works in place, since an escape is longer than its character. */
static Body
unescape(char *utf8)
{
	char *out = utf8;

	for (const char *at = utf8; *at != '\0';)
	{
		bool is_escape = starts_like_escape(at) && at[ESCAPE_LENGTH - 1] == '_';
		pg_wchar c = is_escape ? strtol(at + 2, NULL, 16) : 0;

		if (xml_lacks(c) || c == '_')
		{
			unicode_to_utf8(c, (unsigned char *) out);
			out += pg_encoding_mblen(PG_UTF8, out);
			at += ESCAPE_LENGTH;
		}
		else
			*out++ = *at++;
	}
	return (Body){utf8, out - utf8};
}

static void
start_element(void *data, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri,
			  int namespace_count, const xmlChar **namespaces, int attribute_count,
			  int defaulted_count, const xmlChar **attributes)
{
	ErrorReader *reader = data;

	reader->depth++;
	if (!xmlStrEqual(uri, BAD_CAST ERROR_TYPE))
		return;
	if (reader->depth == 1)
		reader->is_error = xmlStrEqual(name, BAD_CAST "Error");
	else if (reader->depth == 2 && xmlStrEqual(name, BAD_CAST "Code"))
		reader->current = reader->code;
	else if (reader->depth == 2 && xmlStrEqual(name, BAD_CAST "Description"))
		reader->current = reader->description;
}

static void
end_element(void *data, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
	ErrorReader *reader = data;

	if (--reader->depth == 1)
		reader->current = NULL;
}

static void
characters(void *data, const xmlChar *text, int length)
{
	ErrorReader *reader = data;

	if (reader->current != NULL)
		appendBinaryStringInfo(reader->current, (const char *) text, length);
}

/* Returns false for any other body.  SQL Server's own, in UTF-16, are read too. */
bool
error_body_parse(Body body, int32 *code, char **description)
{
	static const xmlSAXHandler listener = {
		.startElementNs = start_element, .endElementNs = end_element, .characters = characters};
	ErrorReader reader = {.code = makeStringInfo(), .description = makeStringInfo()};
	Body utf8;

	if (body.data == NULL || xml_decode(body, &utf8) != NULL ||
		xml_scan(utf8, &listener, &reader) != NULL || !reader.is_error)
		return false;

	char *end;

	errno = 0;
	*code = strtoint(reader.code->data, &end, 10);
	if (errno != 0 || end == reader.code->data || end[strspn(end, " \t\r\n")] != '\0')
		return false;
	*description = encoding_to_database_lossy(unescape(reader.description->data));
	return true;
}
