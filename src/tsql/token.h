/*
 * token.h
 *	  Tokens.  The grammar numbers their kinds.
 */
#ifndef BROKER_TSQL_TOKEN_H
#define BROKER_TSQL_TOKEN_H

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

extern const char *grammar_token_name(int kind);

#endif
