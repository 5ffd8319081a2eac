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

#include "tsql/effects.h"
#include "tsql/extent.h"
#include "tsql/lexer.h"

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

#endif
