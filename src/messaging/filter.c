/*
 * filter.c
 *	  A subscription's jsonpath filter.
 *
 * It sees {"body", "headers", "key", "tag"}.  The body is its JSON if it is
 * JSON, and otherwise its text, or null.  Filters are stored compiled.
 */
#include "postgres.h"

#include "utils/fmgrprotos.h"
#include "utils/jsonb.h"

#include "arguments.h"
#include "messaging/post.h"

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
	text *string = body.data ? body_as_text_or_null(body) : NULL;

	if (string == NULL || body_check_json(body) != NULL)
		return string_value(string);
	return json_value(
		DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(text_to_cstring(string)))));
}

static Datum
build_document(const Filtered *message)
{
	const Post *post = message->post;
	struct
	{
		const char *name;
		JsonbValue value;
	} members[] = {
		{"body", body_value(message->body)},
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

/* A condition must be true.  A path must lead to something that is neither null nor false. */
static bool
evaluate(const struct varlena *filter, Filtered *message)
{
	LOCAL_FCINFO(call, 4);
	JsonbValue scalar;

	if (message->document == 0)
		message->document = build_document(message);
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

/* An error in a filter is no match.  It holds no resource, so no subtransaction is needed. */
bool
filter_matches(const struct varlena *filter, Filtered *message)
{
	MemoryContext caller = CurrentMemoryContext;
	volatile bool matches = false;

	PG_TRY();
	{
		matches = evaluate(filter, message);
	}
	PG_CATCH();
	{
		int category = ERRCODE_TO_CATEGORY(geterrcode());

		if (category != ERRCODE_DATA_EXCEPTION && category != ERRCODE_FEATURE_NOT_SUPPORTED &&
			category != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION &&
			category != ERRCODE_PROGRAM_LIMIT_EXCEEDED)
			PG_RE_THROW();
		MemoryContextSwitchTo(caller);
		FlushErrorState();
	}
	PG_END_TRY();
	return matches;
}
