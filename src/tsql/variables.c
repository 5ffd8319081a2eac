/*
 * variables.c
 *	  Declaring variables, which last for a batch, and their types.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "parser/scansup.h"
#include "utils/uuid.h"

#include "tsql/lexer.h"
#include "tsql/parser.h"
#include "tsql/report.h"
#include "tsql/variables.h"

#define SYSNAME_LENGTH 128
#define MAX_DECLARED_LENGTH 8000

typedef struct Slot
{
	const char *key;
	char status;
	Variable *variable;
} Slot;

#define SH_PREFIX variables
#define SH_ELEMENT_TYPE Slot
#define SH_KEY_TYPE const char *
#define SH_KEY key
#define SH_HASH_KEY(table, key) hash_bytes((const unsigned char *) (key), (int) strlen(key))
#define SH_EQUAL(table, a, b) (strcmp(a, b) == 0)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

/* A length of 0 is given in parentheses. */
static const struct
{
	const char *name;
	DataType type;
} data_types[] = {
	{"uniqueidentifier", {DATA_UUID, UUID_LEN}},
	{"nvarchar", {DATA_STRING}},
	{"varchar", {DATA_STRING}},
	{"nchar", {DATA_STRING, 0, true}},
	{"char", {DATA_STRING, 0, true}},
	{"sysname", {DATA_STRING, SYSNAME_LENGTH}},
	{"xml", {DATA_XML, UNLIMITED_LENGTH}},
	{"varbinary", {DATA_BINARY}},
	{"binary", {DATA_BINARY, 0, true}},
	{"bit", {DATA_BIT, 1}},
	{"tinyint", {DATA_INTEGER, 1}},
	{"smallint", {DATA_INTEGER, 2}},
	{"int", {DATA_INTEGER, 4}},
	{"integer", {DATA_INTEGER, 4}},
	{"bigint", {DATA_INTEGER, 8}},
};

static char *
key_of(Parser *parser, const Token *token)
{
	return downcase_identifier(parser->script->text + token->at.offset, token->length, false,
							   false);
}

Variable *
variable_find(Parser *parser, const Token *token)
{
	if (parser->variables == NULL)
		return NULL;

	char *key = key_of(parser, token);
	Slot *slot = variables_lookup(parser->variables, key);

	pfree(key);
	return slot != NULL && slot->variable->batch == parser->batch ? slot->variable : NULL;
}

Variable *
variable_require(Parser *parser, const Token *token)
{
	Variable *variable = variable_find(parser, token);

	if (variable == NULL)
		script_error(parser->script, token->at, ERRCODE_UNDEFINED_PARAMETER,
					 psprintf("undeclared variable %s", token_text(&parser->lexer, token)),
					 parser->batch > 0 ? "A variable lasts only until the next GO." : NULL);
	return variable;
}

Variable *
variable_declare(Parser *parser, const Token *token, DataType type)
{
	Variable *variable = tree_alloc(sizeof(Variable));
	bool found;

	*variable = (Variable){token_text(&parser->lexer, token), type, parser->batch};
	if (variable_find(parser, token) != NULL)
		script_error(parser->script, token->at, ERRCODE_DUPLICATE_OBJECT,
					 psprintf("variable %s is declared again", variable->name), NULL);
	if (parser->variables == NULL)
		parser->variables = variables_create(CurrentMemoryContext, 16, NULL);
	variables_insert(parser->variables, key_of(parser, token), &found)->variable = variable;
	return variable;
}

void
variable_note_assigned(Parser *parser, Variable *variable)
{
	parser->script->assigned = lappend(parser->script->assigned, variable);
}

static int
declared_length(Parser *parser, const Token *length)
{
	if (token_is(&parser->lexer, length, "MAX"))
		return UNLIMITED_LENGTH;
	if (length->kind != T_INTEGER)
		parser_syntax_error(parser, length);

	long number = strtol(token_text(&parser->lexer, length), NULL, 10);

	if (number < 1 || number > MAX_DECLARED_LENGTH)
		script_error(parser->script, length->at, ERRCODE_INVALID_PARAMETER_VALUE,
					 psprintf("length is not between 1 and %d", MAX_DECLARED_LENGTH),
					 "Use MAX for longer values.");
	return (int) number;
}

DataType
data_type(Parser *parser, const DottedName *name, const Token *length, int default_length)
{
	for (int i = 0; i < lengthof(data_types); i++)
	{
		DataType type = data_types[i].type;

		if (pg_strcasecmp(name->object, data_types[i].name) != 0)
			continue;
		if (type.length == 0)
			type.length = length->kind == 0 ? default_length : declared_length(parser, length);
		type.is_padded &= type.length != UNLIMITED_LENGTH;
		return type;
	}
	return (DataType){DATA_OTHER};
}
