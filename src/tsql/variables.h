/*
 * variables.h
 *	  Declaring variables, which last for a batch, and their types.
 */
#ifndef BROKER_TSQL_VARIABLES_H
#define BROKER_TSQL_VARIABLES_H

#include "tsql/token.h"

extern Variable *variable_find(Parser *parser, const Token *token);
extern Variable *variable_require(Parser *parser, const Token *token);
extern Variable *variable_declare(Parser *parser, const Token *token, DataType type);
extern void variable_note_assigned(Parser *parser, Variable *variable);
extern DataType data_type(Parser *parser, const DottedName *name, const Token *length,
						  int default_length);

#endif
