/*
 * broker_options.h
 *	  The options of ALTER DATABASE that concern the broker.
 */
#ifndef BROKER_TSQL_BROKER_OPTIONS_H
#define BROKER_TSQL_BROKER_OPTIONS_H

#include "tsql/lexer.h"

extern const char *database_option_function(const Lexer *lexer, const Token *token);
extern bool database_function_ends_dialogs(const char *function);

#endif
