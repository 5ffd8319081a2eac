/*
 * terms.c
 *	  Making the terms of expressions.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "tsql/lexer.h"
#include "tsql/parser.h"
#include "tsql/terms.h"
#include "tsql/variables.h"

#define HEX_PREFIX_LENGTH 2

Term *
term_make(TermKind kind, Position at, List *operands)
{
	Term *term = tree_alloc(sizeof(Term));

	term->kind = kind;
	term->at = at;
	term->operands = operands;
	return term;
}

Term *
term_string(Position at, const char *string)
{
	Term *term = term_make(TERM_CONSTANT, at, NIL);

	term->constant = (Scalar){SCALAR_STRING, (int) strlen(string), .data = string};
	return term;
}

Term *
term_integer(Position at, int64 integer)
{
	Term *term = term_make(TERM_CONSTANT, at, NIL);
	int width = integer >= PG_INT32_MIN && integer <= PG_INT32_MAX ? sizeof(int32) : sizeof(int64);

	term->constant = (Scalar){SCALAR_INTEGER, width, .integer = integer};
	return term;
}

/* An odd number of digits gets a leading zero.  Lines can be continued with a backslash. */
static Term *
binary_literal(Position at, const char *text, int length)
{
	Term *term = term_make(TERM_CONSTANT, at, NIL);
	char *digits = tree_alloc(length + 1);
	char *bytes = tree_alloc(length / 2 + 1);
	int count = 1;

	digits[0] = '0';
	for (int i = 0; i < length; i++)
		if (isxdigit((unsigned char) text[i]))
			digits[count++] = text[i];

	int unused = count % 2;

	term->constant = (Scalar){
		SCALAR_BINARY, (int) hex_decode(digits + unused, count - unused, bytes), .data = bytes};
	return term;
}

Term *
term_literal(Parser *parser, const Token *token)
{
	if (token->kind == T_BINARY)
		return binary_literal(token->at,
							  parser->script->text + token->at.offset + HEX_PREFIX_LENGTH,
							  token->length - HEX_PREFIX_LENGTH);

	char *text = token_text(&parser->lexer, token);

	if (token->kind == T_STRING)
		return term_string(token->at, text);
	errno = 0;

	int64 integer = strtoi64(text, NULL, 10);

	/* To SQL Server, anything larger is a decimal. */
	return errno == 0 ? term_integer(token->at, integer) : term_make(TERM_OTHER, token->at, NIL);
}

Term *
term_variable(Parser *parser, const Token *token)
{
	/* A condition that is given up on may belong to code that is skipped. */
	if (parser->may_give_up && variable_find(parser, token) == NULL)
		return term_make(TERM_OTHER, token->at, NIL);

	Term *term = term_make(TERM_VARIABLE, token->at, NIL);

	term->variable = variable_require(parser, token);
	return term;
}

Term *
term_named(TermKind kind, DottedName *name)
{
	Term *term = term_make(kind, name->at, NIL);

	term->name = name;
	return term;
}

Term *
term_cast(Position at, Term *operand, DataType type)
{
	Term *term =
		term_make(type.kind == DATA_OTHER ? TERM_OTHER : TERM_CAST, at, list_make1(operand));

	term->type = type;
	return term;
}

/* A chain of one operator is flat, so that only parentheses make a term deep. */
Term *
term_join(TermKind kind, Term *left, Term *right)
{
	if (left->kind != kind || left->negated)
		return term_make(kind, left->at, list_make2(left, right));
	left->operands = lappend(left->operands, right);
	return left;
}

Term *
term_negative(Position at, Term *operand)
{
	if (operand->kind == TERM_CONSTANT && operand->constant.kind == SCALAR_INTEGER)
		return term_integer(at, -operand->constant.integer);
	return term_make(TERM_OTHER, at, NIL);
}

/* The first part of a term that cannot be evaluated, or NULL.  A received row has columns. */
const Term *
term_unevaluated(const Term *term, bool has_row)
{
	ListCell *cell;

	check_stack_depth();
	if (term->kind == TERM_OTHER || term->kind == TERM_FUNCTION ||
		(term->kind == TERM_COLUMN && !has_row))
		return term;
	foreach (cell, term->operands)
	{
		const Term *part = term_unevaluated(lfirst(cell), has_row);

		if (part != NULL)
			return part;
	}
	return NULL;
}
