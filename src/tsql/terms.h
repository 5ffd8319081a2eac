/*
 * terms.h
 *	  Making the terms of expressions.
 */
#ifndef BROKER_TSQL_TERMS_H
#define BROKER_TSQL_TERMS_H

#include "tsql/token.h"

extern Term *term_make(TermKind kind, Position at, List *operands);
extern Term *term_string(Position at, const char *string);
extern Term *term_integer(Position at, int64 integer);
extern Term *term_literal(Parser *parser, const Token *token);
extern Term *term_variable(Parser *parser, const Token *token);
extern Term *term_named(TermKind kind, DottedName *name);
extern Term *term_cast(Position at, Term *operand, DataType type);
extern Term *term_join(TermKind kind, Term *left, Term *right);
extern Term *term_negative(Position at, Term *operand);
extern const Term *term_unevaluated(const Term *term, bool has_row);

#endif
