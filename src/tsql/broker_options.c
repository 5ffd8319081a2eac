/*
 * broker_options.c
 *	  The options of ALTER DATABASE that concern the broker.
 */
#include "postgres.h"

#include "tsql/broker_options.h"
#include "tsql/lexer.h"

static const struct
{
	const char *option;
	const char *function;
	bool ends_dialogs;
} broker_options[] = {
	{"ENABLE_BROKER", "enable_broker"},
	{"DISABLE_BROKER", "disable_broker"},
	{"NEW_BROKER", "new_broker", true},
	{"ERROR_BROKER_CONVERSATIONS", "error_conversations", true},
};

/* NULL unless the word is one of ALTER DATABASE's options that does something to the broker. */
const char *
database_option_function(const Lexer *lexer, const Token *token)
{
	for (int i = 0; i < lengthof(broker_options); i++)
		if (token_is(lexer, token, broker_options[i].option))
			return broker_options[i].function;
	return NULL;
}

bool
database_function_ends_dialogs(const char *function)
{
	for (int i = 0; i < lengthof(broker_options); i++)
		if (strcmp(function, broker_options[i].function) == 0)
			return broker_options[i].ends_dialogs;
	return false;
}
