/*
 * parser.h
 *	  What the parts of the Transact-SQL parser share.
 *
 * Transact-SQL needs no semicolons, and most of a real script is statements
 * that we only step over.  A grammar that could find their ends would be the
 * whole language's, so the work is divided:
 *
 *	scanner.l, lexer.c	tokens, with a few of lookahead
 *	extent.c			where a statement ends, known or not
 *	classify.c			what a statement is, by its first words
 *	grammar.y, build.c	one statement that runs, or one condition
 *	effects.c			what any statement assigns, or executes dynamically
 *	script.c			batches and control flow: what to run, skip or refuse
 *
 * The script is read once, and nothing here looks at the database.
 */
#ifndef BROKER_TSQL_PARSER_H
#define BROKER_TSQL_PARSER_H

#include "lib/stringinfo.h"

#include "tsql/tree.h"

typedef struct Token
{
	int kind; /* 0 at the end */
	int length;
	Position at;
	bool starts_line;
} Token;

typedef struct Parser Parser;

#include "grammar.h"

#define LOOKAHEAD 8

typedef struct Lexer
{
	Script *script;
	bool is_fragment; /* ends at a fault, instead of raising */
	void *scanner;
	Token ahead[LOOKAHEAD];
	unsigned taken;
	unsigned scanned;

	/* For scanner.l */
	Position next;
	Token token;
	int line_of_last_token;
	int comment_depth;
	const char *fault;
} Lexer;

/* The statement being read */
typedef struct Extent
{
	Token first;
	Token last;
	int tokens;
	int parentheses;
	int cases;
	bool is_foreign; /* not one for the grammar */
	bool has_ended;

	/* A word that would begin another statement is still owed to this one. */
	bool awaits_set;
	bool awaits_query;
	bool awaits_grantee;
} Extent;

typedef struct Effects
{
	Token target; /* the variable being assigned, if its kind is not 0 */
	bool in_exec;
	bool is_dynamic;
	bool in_fetch_list;
	bool runs_broker_text;
	StringInfoData text;
} Effects;

typedef enum StatementClass
{
	CLASS_INVALID,
	CLASS_BROKER,
	CLASS_GRAMMAR, /* DECLARE, SET, PRINT and USE */
	CLASS_GRANT,
	CLASS_ALTER_DATABASE,
	CLASS_FOREIGN,
	CLASS_ROUTINE, /* takes the rest of its batch */
	CLASS_BLOCK,
	CLASS_TRY,
	CLASS_IF,
	CLASS_WHILE,
	CLASS_LABEL
} StatementClass;

/* A construct that is refused only if a broker statement comes within its reach */
typedef struct Hazard
{
	Position at;
	const char *name;
} Hazard;

struct Parser
{
	Script *script;
	Lexer lexer;
	Extent extent;
	Effects effects;
	bool ddl_only;

	Statement *statement; /* that the grammar is filling in */
	bool may_give_up;	  /* a syntax error only means that it is not one of ours */

	struct variables_hash *variables;
	int batch;
	int depth;
	int branches; /* enclosing IFs, loops and TRYs */

	/* Statements so far that will run, and the broker statements among them */
	int runnable;
	int brokers;

	int transactions;
	int brokers_before_transaction;
	int brokers_before_batch;
	Hazard cursor;
	Hazard jump;
	Position last_return;

	const char *own_database;
	const char *database_in_use;
	const char *broker_database;
	bool used_unnamed_database;
};

/* scanner.l */
extern void scanner_start(Lexer *lexer, char *buffer, int length);
extern int tsql_scan(void *scanner);

/* lexer.c */
extern void lexer_start(Lexer *lexer, Script *script, bool is_fragment);
extern void lexer_start_fragment(Lexer *lexer, const char *text);
extern void lexer_scan_ahead(Lexer *lexer);
extern bool lexer_at_go(Lexer *lexer);
extern bool token_is_word(const Token *token);
extern bool token_is(const Lexer *lexer, const Token *token, const char *word);
extern bool token_is_among(const Lexer *lexer, const Token *token, const char *const *words);
extern char *token_text(const Lexer *lexer, const Token *token);

/* The result lasts until a token is taken. */
static inline const Token *
lexer_peek(Lexer *lexer, int distance)
{
	Assert(distance < LOOKAHEAD);
	while (lexer->scanned - lexer->taken <= distance)
		lexer_scan_ahead(lexer);
	return &lexer->ahead[(lexer->taken + distance) % LOOKAHEAD];
}

static inline Token
lexer_take(Lexer *lexer)
{
	Token token = *lexer_peek(lexer, 0);

	lexer->taken++;
	return token;
}

#define PEEK(lexer, distance) (lexer_peek(lexer, distance)->kind)

/* extent.c */
extern void extent_begin(Parser *parser, bool is_foreign);
extern Token extent_next(Parser *parser);
extern void extent_finish(Parser *parser);
extern void extent_finish_parentheses(Parser *parser);
extern void extent_finish_case(Parser *parser);

/* classify.c */
extern StatementClass classify(Lexer *lexer);
extern bool looks_like_label(Lexer *lexer);
extern bool looks_like_receive(Lexer *lexer);
extern char *describe_statement(Lexer *lexer);

/* grammar.y */
extern const char *grammar_token_name(int kind);

/* effects.c */
extern void effects_begin(Parser *parser);
extern void effects_observe(Parser *parser, const Token *token);
extern void effects_end(Parser *parser);

/* variables.c */
extern Variable *variable_find(Parser *parser, const Token *token);
extern Variable *variable_require(Parser *parser, const Token *token);
extern Variable *variable_declare(Parser *parser, const Token *token, DataType type);
extern void variable_note_assigned(Parser *parser, Variable *variable);
extern DataType data_type(Parser *parser, const DottedName *name, const Token *length,
						  int default_length);

/* terms.c */
extern Term *term_make(TermKind kind, Position at, List *operands);
extern Term *term_string(Position at, const char *string);
extern Term *term_integer(Position at, int64 integer);
extern Term *term_literal(Parser *parser, const Token *token);
extern Term *term_variable(Parser *parser, const Token *token);
extern Term *term_named(TermKind kind, DottedName *name);
extern Term *term_cast(Position at, Term *operand, DataType type);
extern Term *term_join(TermKind kind, Term *left, Term *right);
extern Term *term_negative(Position at, Term *operand);

/* build.c */
extern void build_call(Parser *parser, StatementKind kind, const char *function);
extern void build_argument(Parser *parser, const char *name, Term *value);
extern void build_option(Parser *parser, const Token *option, const char *name, Term *value);
extern void build_element(Parser *parser, const char *name, Term *element);
extern void build_assignment(Parser *parser, Variable *variable, Term *value);
extern void build_result(Parser *parser, const Token *variable);
extern void build_received(Parser *parser, const Token *variable, Term *value);
extern void build_receive_filter(Parser *parser, const Term *column, Term *value);
extern void build_permission(Parser *parser, const Token *word);
extern void build_route_name(Parser *parser, Term *name);
extern void build_finish(Parser *parser);

/* names.c */
extern DottedName *name_make(Position at, const char *database, const char *schema,
							 const char *object);

/* database.c */
extern void database_check(Parser *parser, const Statement *statement);
extern const char *database_option_function(const Lexer *lexer, const Token *token);
extern void database_read_alter(Parser *parser);

/* guard.c */
typedef struct Source
{
	DottedName *view;
	const char *alias;
	Term *on;
} Source;

extern Term *guard_from_query(Position at, List *sources, Term *where);
extern Term *guard_from_null_test(Term *operand);
extern bool guard_is_understood(const Term *condition);

/* report.c */
extern pg_noreturn void parser_syntax_error(Parser *parser, const Token *token);
extern pg_noreturn void script_too_deep(Script *script, Position at);

#endif
