/*
 * build.c
 *	  The grammar's actions on the statement that it is reading.
 */
#include "postgres.h"

#include "catalog/definitions.h"
#include "errors.h"
#include "tsql/build.h"
#include "tsql/lexer.h"
#include "tsql/names.h"
#include "tsql/parser.h"
#include "tsql/report.h"
#include "tsql/terms.h"
#include "tsql/variables.h"

Argument *
statement_argument(const Statement *statement, const char *name)
{
	ListCell *cell;

	foreach (cell, statement->arguments)
		if (strcmp(((Argument *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	return NULL;
}

void
build_call(Parser *parser, StatementKind kind, const char *function)
{
	parser->statement->kind = kind;
	parser->statement->function = function;
}

void
build_argument(Parser *parser, const char *name, Term *value)
{
	Argument *argument = tree_alloc(sizeof(Argument));

	*argument = (Argument){name, value};
	parser->statement->arguments = lappend(parser->statement->arguments, argument);
}

void
build_option(Parser *parser, const Token *option, const char *name, Term *value)
{
	if (statement_argument(parser->statement, name) != NULL)
		script_error(
			parser->script, option->at, ERRCODE_SYNTAX_ERROR,
			psprintf("conflicting or repeated option %s", token_text(&parser->lexer, option)),
			NULL);
	build_argument(parser, name, value);
}

/* Adds to an argument that is a list. */
void
build_element(Parser *parser, const char *name, Term *element)
{
	Argument *argument = statement_argument(parser->statement, name);

	if (argument == NULL)
		build_argument(parser, name, term_make(TERM_LIST, element->at, list_make1(element)));
	else
		argument->value->operands = lappend(argument->value->operands, element);
}

/* A value of NULL stands for the result of the statement's function. */
void
build_assignment(Parser *parser, Variable *variable, Term *value)
{
	Assignment *assignment = tree_alloc(sizeof(Assignment));

	*assignment = (Assignment){variable, value};
	parser->statement->assignments = lappend(parser->statement->assignments, assignment);
}

void
build_result(Parser *parser, const Token *variable)
{
	Variable *target = variable_require(parser, variable);

	variable_note_assigned(parser, target);
	build_assignment(parser, target, NULL);
}

static void
check_columns(Parser *parser, const Term *term)
{
	ListCell *cell;

	if (term->kind == TERM_COLUMN && queue_column(term->name->object) < 0)
		script_error(parser->script, term->at, ERRCODE_UNDEFINED_COLUMN,
					 psprintf("a queue has no column \"%s\"", term->name->object), NULL);
	foreach (cell, term->operands)
		check_columns(parser, lfirst(cell));
}

/* One item of RECEIVE's list.  Without variables whole rows are returned, whatever it lists. */
void
build_received(Parser *parser, const Token *variable, Term *value)
{
	Statement *statement = parser->statement;

	check_columns(parser, value);
	if (variable == NULL)
		statement->term = value;
	else
		build_assignment(parser, variable_require(parser, variable), value);
	if (statement->term != NULL && statement->assignments != NIL)
		script_error(parser->script, variable != NULL ? variable->at : value->at,
					 ERRCODE_SYNTAX_ERROR, "RECEIVE cannot both assign and return columns", NULL);
}

/* RCV-5 */
void
build_receive_filter(Parser *parser, const Term *column, Term *value)
{
	if (pg_strcasecmp(column->constant.data, "conversation_handle") == 0)
		build_argument(parser, "conversation", value);
	else if (pg_strcasecmp(column->constant.data, "conversation_group_id") == 0)
		build_argument(parser, "conversation_group", value);
	else
		script_error(parser->script, column->at, ERRCODE_SYNTAX_ERROR,
					 psprintf("RECEIVE cannot filter on \"%s\"", column->constant.data),
					 "It can filter on conversation_handle or conversation_group_id.");
}

void
build_permission(Parser *parser, const Token *word)
{
	if (word->kind != K_SEND && word->kind != K_RECEIVE)
	{
		parser->statement->skipped = "the permissions other than SEND and RECEIVE";
		return;
	}
	parser->may_give_up = false;
	build_option(parser, word, word->kind == K_SEND ? "send" : "receive",
				 term_integer(word->at, true));
}

/* A script of a whole database creates the route that every database starts with (RTE-2). */
void
build_route_name(Parser *parser, Term *name)
{
	build_argument(parser, "name", name);
	if (strcmp(name->constant.data, DEFAULT_ROUTE_NAME) == 0)
		build_argument(parser, "if_not_exists", term_integer(name->at, true));
}

static void
require_evaluated(Parser *parser, const Term *term)
{
	const Term *part = term != NULL ? term_unevaluated(term, false) : NULL;

	if (part != NULL)
		script_error(parser->script, part->at, ERRCODE_BROKER_SCRIPT_REFUSED,
					 "cannot evaluate the expression",
					 "A broker statement can use literals, variables, + and CAST.");
}

static void
check_securable(Parser *parser, const char *permission, const char *securable)
{
	const Argument *given = statement_argument(parser->statement, permission);

	if (given != NULL && statement_argument(parser->statement, securable) == NULL)
		script_error(parser->script, given->value->at, ERRCODE_INVALID_GRANT_OPERATION,
					 psprintf("this permission applies only to a %s", securable), NULL);
}

/* Checks a broker statement that is going to run. */
void
build_finish(Parser *parser)
{
	const Statement *statement = parser->statement;
	ListCell *cell;

	foreach (cell, statement->arguments)
		require_evaluated(parser, ((Argument *) lfirst(cell))->value);
	if (statement->kind == STATEMENT_GRANT)
	{
		check_securable(parser, "send", "service");
		check_securable(parser, "receive", "queue");
	}
}
