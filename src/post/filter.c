/*
 * filter.c
 *	  A subscription's jsonpath filter.
 *
 * It sees {"body", "headers", "key", "tag"}.  The body is its JSON if it is
 * JSON, and otherwise its text, or null if there is none.  Filters are stored
 * compiled.
 *
 * A filter is undecided if it raises an error, or if it depends on a body that
 * has no such form.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/jsonb.h"

#include "body/encoding.h"
#include "body/settings.h"
#include "body/validate_json.h"
#include "post/filter.h"
#include "post/filter_path.h"

/* One filter's verdict on one message */
typedef struct Trial
{
	const JsonPath *filter;
	Filtered *message;
	Match match;
} Trial;

static JsonbValue
string_value(const text *value)
{
	if (value == NULL)
		return (JsonbValue){.type = jbvNull};
	return (JsonbValue){.type = jbvString,
						.val.string = {.len = VARSIZE_ANY_EXHDR(value),
									   .val = VARDATA_ANY(unconstify(text *, value))}};
}

static JsonbValue
json_value(Jsonb *json)
{
	JsonbValue value = {.type = jbvNull};

	if (json != NULL && !JsonbExtractScalar(&json->root, &value))
		JsonbToJsonbValue(json, &value);
	return value;
}

static JsonbValue
body_value(Body body)
{
	text *string = body_as_text_or_null(body);

	if (string == NULL && body.data != NULL)
		ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
				errmsg("it is not UTF-8 text that this database can hold"));
	if (string == NULL || body_check_json_grammar(body) != NULL)
		return string_value(string);
	return json_value(
		DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(text_to_cstring(string)))));
}

static Datum
build_document(const Post *post, Body body)
{
	struct
	{
		const char *name;
		JsonbValue value;
	} members[] = {
		{"body", body_value(body)},
		{"headers",
		 json_value(post->headers ? DatumGetJsonbP(PointerGetDatum(post->headers)) : NULL)},
		{"key", string_value(post->key)},
		{"tag", string_value(post->tag)}};
	JsonbParseState *state = NULL;

	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	for (int i = 0; i < lengthof(members); i++)
	{
		JsonbValue name = string_value(cstring_to_text(members[i].name));

		pushJsonbValue(&state, WJB_KEY, &name);
		pushJsonbValue(&state, WJB_VALUE, &members[i].value);
	}
	return JsonbPGetDatum(JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL)));
}

static void
read_body(void *argument)
{
	Filtered *message = argument;

	message->document = build_document(message->post, message->body);
}

/* A condition must be true.  A path must lead to something that is neither null nor false. */
static bool
evaluate(const JsonPath *filter, const Filtered *message)
{
	LOCAL_FCINFO(call, 4);
	JsonbValue scalar;

	InitFunctionCallInfoData(*call, NULL, 4, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){message->document};
	call->args[1] = (NullableDatum){PointerGetDatum(filter)};
	call->args[2] = (NullableDatum){message->document}; /* so $body is $.body */
	call->args[3] = (NullableDatum){BoolGetDatum(true)};

	Datum first = jsonb_path_query_first_tz(call);

	if (call->isnull)
		return false;
	return !JsonbExtractScalar(&DatumGetJsonbP(first)->root, &scalar) ||
		   (scalar.type != jbvNull && (scalar.type != jbvBool || scalar.val.boolean));
}

/* The other members may settle it: $.tag == "order" && $.body.total > 9 matches no image. */
static Match
match_without_body(const Trial *trial, JsonPathItem *item)
{
	JsonPathItem left;
	JsonPathItem right;

	check_stack_depth();
	if (!filter_reads_body(item))
		return evaluate(filter_part(trial->filter, item), trial->message) ? MATCH_YES : MATCH_NO;
	if ((item->type != jpiAnd && item->type != jpiOr) || jspHasNext(item))
		return MATCH_UNDECIDED;
	jspGetLeftArg(item, &left);
	jspGetRightArg(item, &right);

	Match first = match_without_body(trial, &left);
	Match second = match_without_body(trial, &right);

	return item->type == jpiAnd ? Min(first, second) : Max(first, second);
}

static void
judge(void *argument)
{
	Trial *trial = argument;
	JsonPathItem whole;

	jspInit(&whole, unconstify(JsonPath *, trial->filter));
	if (trial->message->body_fault != NULL)
		trial->match = match_without_body(trial, &whole);
	else
		trial->match = evaluate(trial->filter, trial->message) ? MATCH_YES : MATCH_NO;
}

/*
 * Returns NULL, or the text of an error that the filter or the body is to blame for.
 * Neither holds a resource, so no subtransaction is needed.
 */
static const char *
attempt(void (*action)(void *argument), void *argument)
{
	MemoryContext caller = CurrentMemoryContext;
	const char *volatile error = NULL;

	PG_TRY();
	{
		with_fixed_settings(false, action, argument);
	}
	PG_CATCH();
	{
		int category = ERRCODE_TO_CATEGORY(geterrcode());

		if (category != ERRCODE_DATA_EXCEPTION && category != ERRCODE_FEATURE_NOT_SUPPORTED &&
			category != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION &&
			category != ERRCODE_PROGRAM_LIMIT_EXCEEDED)
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		error = CopyErrorData()->message;
		FlushErrorState();
	}
	PG_END_TRY();
	return error;
}

/* If it is undecided, the fault says why, to follow the words "The filter". */
Match
filter_match(const JsonPath *filter, Filtered *message, const char **fault)
{
	Trial trial = {filter, message, MATCH_UNDECIDED};

	if (message->document == 0 && (message->body_fault = attempt(read_body, message)) != NULL)
		message->document = build_document(message->post, NO_BODY);

	const char *error = attempt(judge, &trial);

	if (trial.match == MATCH_UNDECIDED)
		*fault = error ? psprintf("failed: %s", error)
					   : psprintf("could not read the body: %s", message->body_fault);
	return trial.match;
}
