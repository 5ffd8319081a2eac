/*
 * effects.h
 *	  What a statement assigns, and what it executes dynamically.
 */
#ifndef BROKER_TSQL_EFFECTS_H
#define BROKER_TSQL_EFFECTS_H

#include "lib/stringinfo.h"

#include "tsql/token.h"

typedef struct Effects
{
	Token target; /* the variable being assigned, if its kind is not 0 */
	bool in_exec;
	bool is_dynamic;
	bool in_fetch_list;
	bool runs_broker_text;
	StringInfoData text;
} Effects;

extern void effects_begin(Parser *parser);
extern void effects_observe(Parser *parser, const Token *token);
extern void effects_end(Parser *parser);

#endif
