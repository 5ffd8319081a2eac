/*
 * script.c
 *	  Batches and control flow: which statements run, are skipped, or are refused.
 *
 * Invariant: skipping a statement never changes which broker statements run.
 * So control flow that we do not follow is skipped when no broker statement is
 * within its reach, and refused when one is.
 */
#include "postgres.h"

#include "errors.h"
#include "tsql/build.h"
#include "tsql/classify.h"
#include "tsql/database.h"
#include "tsql/extent.h"
#include "tsql/guard.h"
#include "tsql/lexer.h"
#include "tsql/parser.h"
#include "tsql/report.h"
#include "tsql/script.h"
#include "tsql/terms.h"

#define PORTING_HINT "Port it to PL/pgSQL, or pass ddl_only => true to run only the definitions."

static Statement *read_statement(Parser *parser);

static pg_noreturn void
refuse(Parser *parser, Position at, const char *construct, const char *hint)
{
	script_error(parser->script, at, ERRCODE_BROKER_SCRIPT_REFUSED,
				 psprintf("cannot run %s around broker statements", construct),
				 hint != NULL		? hint
				 : parser->ddl_only ? "Move the definitions out of it."
									: PORTING_HINT);
}

static void
note_broker_statement(Parser *parser)
{
	if (parser->cursor.name != NULL)
		refuse(parser, parser->cursor.at, parser->cursor.name, NULL);
	if (parser->jump.name != NULL)
		refuse(parser, parser->jump.at, parser->jump.name, NULL);
	build_finish(parser);
	database_check(parser, parser->statement);
	parser->brokers++;
}

static void
skip(Statement *statement, const char *description)
{
	statement->kind = STATEMENT_SKIP;
	statement->skipped = description;
}

static bool
is_definition(StatementKind kind)
{
	return kind >= STATEMENT_DEFINE && kind < STATEMENT_CALL;
}

/* For the classes that may run */
static void
read_known(Parser *parser, Statement *statement, StatementClass class)
{
	bool always_runs = class == CLASS_BROKER && !parser->ddl_only;
	const char *description = always_runs ? NULL : describe_statement(&parser->lexer);

	extent_begin(parser, class == CLASS_ALTER_DATABASE);
	parser->statement = statement;
	parser->may_give_up = class == CLASS_GRANT;
	if (class == CLASS_ALTER_DATABASE)
		database_read_alter(parser);
	else
		tsql_parse(parser);
	extent_finish(parser);

	if (statement->kind == STATEMENT_SKIP && statement->skipped != NULL && class != CLASS_GRANT)
		return;
	if (statement->kind == STATEMENT_SKIP || parser->may_give_up ||
		(statement->kind == STATEMENT_PRINT && term_unevaluated(statement->term, false) != NULL) ||
		(parser->ddl_only && statement->kind != STATEMENT_SET && !is_definition(statement->kind)))
		skip(statement, description);
	else if (statement->kind >= STATEMENT_DEFINE)
		note_broker_statement(parser);
	parser->runnable += statement->kind != STATEMENT_SKIP;
}

/* The whole script is one transaction, so nothing can be undone. */
static void
note_transaction(Parser *parser, const Statement *statement, int word)
{
	if (word == K_BEGIN && parser->transactions++ == 0)
		parser->brokers_before_transaction = parser->brokers;
	else if (word == K_COMMIT)
		parser->transactions = Max(parser->transactions - 1, 0);
	else if (word == K_ROLLBACK)
	{
		bool is_certain = parser->branches == 0;

		if (parser->brokers > parser->brokers_before_transaction)
			refuse(parser, statement->at, "ROLLBACK", NULL);
		if (is_certain && parser->transactions == 0 && !parser->ddl_only)
			script_error(parser->script, statement->at, ERRCODE_BROKER_SCRIPT_REFUSED,
						 "cannot run ROLLBACK", "Roll back the transaction that calls the script.");
		if (is_certain)
			parser->transactions = 0;
	}
}

/* Some statements that are not run would still decide what else does. */
static void
note_control(Parser *parser, Statement *statement, const Token *first, const Token *second)
{
	const Lexer *lexer = &parser->lexer;
	bool is_key = token_is(lexer, second, "SYMMETRIC") || token_is(lexer, second, "MASTER");

	if (first->kind == K_RETURN)
	{
		*statement = (Statement){STATEMENT_RETURN, .at = statement->at};
		parser->last_return = statement->at;
		parser->runnable++;
	}
	else if (first->kind == K_GOTO && parser->brokers > parser->brokers_before_batch)
		refuse(parser, statement->at, "GOTO", NULL);
	else if (first->kind == K_GOTO)
		parser->jump = (Hazard){statement->at, "GOTO"};
	else if (first->kind == K_THROW ||
			 (token_is(lexer, second, "NOEXEC") && parser->extent.last.kind == K_ON))
		statement->kind = STATEMENT_ABORT;
	else if ((first->kind == K_OPEN && !is_key) ||
			 (first->kind == K_DECLARE && second->kind != T_VARIABLE))
	{
		if (parser->cursor.name == NULL)
			parser->cursor = (Hazard){statement->at, "a cursor"};
	}
	else if ((first->kind == K_CLOSE && !is_key) || first->kind == K_DEALLOCATE)
		parser->cursor.name = NULL;
	else
		note_transaction(parser, statement, first->kind);
}

static void
read_foreign(Parser *parser, Statement *statement)
{
	Token first = *lexer_peek(&parser->lexer, 0);
	Token second = *lexer_peek(&parser->lexer, 1);

	skip(statement, describe_statement(&parser->lexer));
	extent_begin(parser, true);
	extent_finish(parser);
	note_control(parser, statement, &first, &second);
	if (parser->effects.runs_broker_text)
		script_error(parser->script, statement->at, ERRCODE_BROKER_SCRIPT_REFUSED,
					 "cannot run dynamic SQL that holds broker statements",
					 "Write the statements in the script itself.");
}

static void
read_routine(Parser *parser, Statement *statement)
{
	Lexer *lexer = &parser->lexer;

	skip(statement, psprintf("the batch of %s", describe_statement(lexer)));
	while (PEEK(lexer, 0) != 0 && !lexer_at_go(lexer))
		lexer_take(lexer);
}

/* The kind of the next token that is not a semicolon */
static int
skip_semicolons(Lexer *lexer)
{
	while (PEEK(lexer, 0) == ';')
		lexer_take(lexer);
	return PEEK(lexer, 0);
}

/* Up to the end of a block or a batch */
static List *
read_statements(Parser *parser)
{
	Lexer *lexer = &parser->lexer;
	List *statements = NIL;

	for (;;)
	{
		int next = skip_semicolons(lexer);

		if (next == 0 || next == K_GO || (next == K_END && PEEK(lexer, 1) != K_CONVERSATION))
			return statements;
		statements = lappend(statements, read_statement(parser));
	}
}

static void
expect(Parser *parser, const char *word)
{
	Token token = lexer_take(&parser->lexer);

	if (!token_is(&parser->lexer, &token, word))
		parser_syntax_error(parser, &token);
}

static void
descend(Parser *parser)
{
	if (++parser->depth > MAX_NESTING)
		script_too_deep(parser->script, lexer_peek(&parser->lexer, 0)->at);
}

/* BEGIN [word] ... END [word] */
static List *
read_block(Parser *parser, const char *word)
{
	descend(parser);
	expect(parser, "BEGIN");
	if (word != NULL)
		expect(parser, word);

	List *body = read_statements(parser);

	expect(parser, "END");
	if (word != NULL)
		expect(parser, word);
	parser->depth--;
	return body;
}

/* The body of an IF, ELSE or WHILE.  With BEGIN and END it is still one level. */
static Statement *
read_branch(Parser *parser)
{
	skip_semicolons(&parser->lexer);

	bool is_block = classify(&parser->lexer) == CLASS_BLOCK;

	if (!is_block)
		descend(parser);

	Statement *body = read_statement(parser);

	parser->depth -= !is_block;
	return body;
}

/* Returns whether it is a guard. */
static bool
read_condition(Parser *parser, Statement *statement)
{
	extent_begin(parser, false);
	parser->statement = statement;
	parser->may_give_up = true;

	bool is_guard = tsql_parse(parser) == 0 && guard_is_understood(statement->term);

	extent_finish(parser);
	if (parser->extent.tokens == 1)
		parser_syntax_error(parser, lexer_peek(&parser->lexer, 0));
	return is_guard;
}

static void
read_control_flow(Parser *parser, Statement *statement, StatementClass class)
{
	const char *name = class == CLASS_IF ? "IF" : class == CLASS_WHILE ? "WHILE" : "TRY";
	bool is_guard = class != CLASS_TRY && read_condition(parser, statement);
	int brokers = parser->brokers;
	int runnable = parser->runnable;

	parser->branches++;
	if (class == CLASS_TRY)
	{
		read_block(parser, "TRY");
		skip_semicolons(&parser->lexer);
		read_block(parser, "CATCH");
	}
	else
		statement->body = list_make1(read_branch(parser));
	if (class == CLASS_IF && skip_semicolons(&parser->lexer) == K_ELSE)
	{
		lexer_take(&parser->lexer);
		statement->body = lappend(statement->body, read_branch(parser));
	}
	parser->branches--;

	statement->kind = STATEMENT_IF;
	if (is_guard && parser->runnable > runnable)
		return;
	if (parser->brokers > brokers)
		refuse(parser, statement->at, class == CLASS_IF ? "this IF" : name,
			   class == CLASS_IF ? "IF can test EXISTS by name on the broker's catalog views, and "
								   "whether OBJECT_ID is null."
								 : NULL);
	if (parser->last_return.offset > statement->at.offset)
		parser->jump = (Hazard){parser->last_return, "a conditional RETURN"};
	parser->runnable = runnable;
	skip(statement, name);
}

static Statement *
statement_make(Parser *parser, StatementKind kind)
{
	Statement *statement = tree_alloc(sizeof(Statement));

	statement->kind = kind;
	statement->at = lexer_peek(&parser->lexer, 0)->at;
	return statement;
}

static Statement *
read_statement(Parser *parser)
{
	Lexer *lexer = &parser->lexer;
	Statement *statement = statement_make(parser, STATEMENT_SKIP);
	StatementClass class = classify(lexer);
	int first = PEEK(lexer, 0);

	statement->first_assigned = list_length(parser->script->assigned);
	switch (class)
	{
		case CLASS_INVALID:
			parser_syntax_error(parser, lexer_peek(lexer, first == K_CREATE || first == K_ALTER ||
															  first == K_DROP));
		case CLASS_FOREIGN:
			read_foreign(parser, statement);
			break;
		case CLASS_ROUTINE:
			read_routine(parser, statement);
			break;
		case CLASS_LABEL:
			lexer_take(lexer);
			lexer_take(lexer);
			skip(statement, "a label");
			break;
		case CLASS_BLOCK:
			statement->kind = STATEMENT_BLOCK;
			statement->body = read_block(parser, NULL);
			break;
		case CLASS_IF:
		case CLASS_WHILE:
		case CLASS_TRY:
			read_control_flow(parser, statement, class);
			break;
		default:
			read_known(parser, statement, class);
	}
	statement->end_assigned = list_length(parser->script->assigned);
	return statement;
}

/* GO [count] */
static int
read_separator(Parser *parser)
{
	Lexer *lexer = &parser->lexer;

	expect(parser, "GO");
	if (PEEK(lexer, 0) != T_INTEGER)
		return 1;

	Token token = lexer_take(lexer);
	const Scalar *count = &term_literal(parser, &token)->constant;

	if (count->integer < 1 || count->integer > PG_INT32_MAX)
		parser_syntax_error(parser, &token);
	return (int) count->integer;
}

/* The text must outlive the result.  "database" is the name of the one that we are in. */
Script *
script_parse(const char *text, int length, bool ddl_only, const char *database)
{
	Script *script = tree_alloc(sizeof(Script));
	Parser parser = {.script = script, .ddl_only = ddl_only, .own_database = database};

	*script = (Script){text, length};
	lexer_start(&parser.lexer, script, false);
	initStringInfo(&parser.effects.text);
	for (; PEEK(&parser.lexer, 0) != 0; parser.batch++)
	{
		Statement *batch = statement_make(&parser, STATEMENT_BATCH);

		parser.brokers_before_batch = parser.brokers;
		parser.cursor = parser.jump = (Hazard){0};
		batch->body = read_statements(&parser);
		batch->repeats = PEEK(&parser.lexer, 0) == 0 ? 1 : read_separator(&parser);
		script->batches = lappend(script->batches, batch);
	}
	return script;
}
