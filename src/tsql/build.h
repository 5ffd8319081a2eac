/*
 * build.h
 *	  The grammar's actions on the statement that it is reading.
 */
#ifndef BROKER_TSQL_BUILD_H
#define BROKER_TSQL_BUILD_H

#include "tsql/token.h"

typedef struct Source
{
	DottedName *view;
	const char *alias;
	Term *on;
} Source;

extern Argument *statement_argument(const Statement *statement, const char *name);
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

#endif
