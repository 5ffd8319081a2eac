/*
 * validate_json.c
 *	  Check that a body is JSON, and JSON that jsonb can hold.
 *
 * PostgreSQL's parser raises when it runs out of stack, and on 15 no callback
 * can stop it sooner.  So the tokens are checked first and the grammar after.
 */
#include "postgres.h"

#include "common/jsonapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "body/encoding.h"
#include "body/scratch.h"
#include "body/validate_json.h"

#define MAX_JSON_DEPTH 1000

/* What numeric holds after the point; it holds more before. */
#define MAX_NUMBER_DIGITS 16383

static JsonLexContext *
lexer_make(Body body, bool decode_escapes)
{
#if PG_VERSION_NUM >= 170000
	return makeJsonLexContextCstringLen(NULL, body.data, body.length, PG_UTF8, decode_escapes);
#else
	return makeJsonLexContextCstringLen(unconstify(char *, body.data), body.length, PG_UTF8,
										decode_escapes);
#endif
}

/* The token's length plus its exponent bounds the digits on either side of the point. */
static bool
number_fits(const char *start, const char *end)
{
	const char *at = start;
	int exponent = 0;

	while (at < end && *at != 'e' && *at != 'E')
		at++;
	for (; at < end && exponent <= MAX_NUMBER_DIGITS; at++)
		if (*at >= '0' && *at <= '9')
			exponent = exponent * 10 + (*at - '0');
	return end - start + exponent <= MAX_NUMBER_DIGITS;
}

static char *
check_tokens(Body body)
{
	/*
	 * Decoding finds \u0000 and unpaired surrogates, which jsonb refuses.  In
	 * other encodings it would raise for a character that they lack.
	 */
	JsonLexContext *lexer = lexer_make(body, GetDatabaseEncoding() == PG_UTF8);
	int depth = 0;

	for (;;)
	{
		JsonParseErrorType error = json_lex(lexer);

		if (error != JSON_SUCCESS)
			return encoding_clip_message(json_errdetail(error, lexer));

		switch (lexer->token_type)
		{
			case JSON_TOKEN_END:
				return NULL;
			case JSON_TOKEN_OBJECT_START:
			case JSON_TOKEN_ARRAY_START:
				if (++depth > MAX_JSON_DEPTH)
					return psprintf("Values are nested more than %d deep.", MAX_JSON_DEPTH);
				break;
			case JSON_TOKEN_OBJECT_END:
			case JSON_TOKEN_ARRAY_END:
				depth--;
				break;
			case JSON_TOKEN_NUMBER:
				if (!number_fits(lexer->token_start, lexer->token_terminator))
					return pstrdup("A number has too many digits or too large an exponent.");
				break;
			default:
				break;
		}
		CHECK_FOR_INTERRUPTS();
	}
}

/* Whether jsonb can hold it is not checked.  It raises for one that is nested too deep. */
char *
body_check_json_grammar(Body utf8)
{
	JsonLexContext *lexer = lexer_make(encoding_skip_mark(utf8), false);
	JsonParseErrorType error = pg_parse_json(lexer, &nullSemAction);

	return error == JSON_SUCCESS ? NULL : encoding_clip_message(json_errdetail(error, lexer));
}

char *
body_check_json(Body body)
{
	if (body.data == NULL)
		return pstrdup("The message has no body.");

	MemoryContext caller = scratch_begin();
	char *problem = encoding_check_utf8(body);

	if (problem == NULL)
		problem = check_tokens(encoding_skip_mark(body));
	if (problem == NULL)
		problem = body_check_json_grammar(body);
	return scratch_end(caller, problem);
}
