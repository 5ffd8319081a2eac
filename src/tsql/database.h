/*
 * database.h
 *	  Keeping a script to one database, and ALTER DATABASE.
 */
#ifndef BROKER_TSQL_DATABASE_H
#define BROKER_TSQL_DATABASE_H

#include "tsql/token.h"

extern void database_check(Parser *parser, const Statement *statement);
extern void database_read_alter(Parser *parser);

#endif
