/*
 * capture.c
 *	  The trigger that posts a table's changes as JSON.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "body/encoding.h"
#include "body/settings.h"
#include "catalog/access.h"
#include "post/post.h"

/* What stays the same through a statement's firings of one trigger on one table */
typedef struct Capture
{
	Oid relation;
	Oid user;
	Post post;
	text *table_key;
	char *names;   /* the members "schema" and "table" */
	char *closing; /* "user", "xid" and "at" */
	bool names_objects;
	int key_count;
	int *key_columns;
} Capture;

static text *
root_name(Relation relation)
{
	Oid root = RelationGetRelid(relation);

	/* A partition that is being detached still takes its parent's rows, and so keeps its key. */
	while (get_rel_relispartition(root))
		root = get_partition_parent(root, true);
	return cstring_to_text(quote_qualified_identifier(get_namespace_name(get_rel_namespace(root)),
													  get_rel_name(root)));
}

static char *
describe_table(Relation relation)
{
	StringInfoData json;

	initStringInfo(&json);
	appendStringInfoString(&json, "\",\"schema\":");
	escape_json(&json, get_namespace_name(RelationGetNamespace(relation)));
	appendStringInfoString(&json, ",\"table\":");
	escape_json(&json, RelationGetRelationName(relation));
	return json.data;
}

static char *
describe_writer(void)
{
	int utc = 0;
	StringInfoData json;

	initStringInfo(&json);
	appendStringInfoString(&json, ",\"user\":");
	escape_json(&json, GetUserNameFromId(GetUserId(), false));
	appendStringInfo(
		&json, ",\"xid\":" UINT64_FORMAT ",\"at\":\"%s\"}",
		U64FromFullTransactionId(GetTopFullTransactionId()),
		JsonEncodeDateTime(NULL, TimestampTzGetDatum(GetCurrentTimestamp()), TIMESTAMPTZOID, &utc));
	return json.data;
}

static Capture *
capture_create(const TriggerData *data)
{
	const Trigger *trigger = data->tg_trigger;
	Relation relation = data->tg_relation;
	Capture *capture = palloc(sizeof(Capture));

	*capture = (Capture){.relation = RelationGetRelid(relation),
						 .user = GetUserId(),
						 .post = {.service = cstring_to_text(trigger->tgargs[0]),
								  .type = cstring_to_text(DEFAULT_NAME),
								  .role = relation->rd_rel->relowner,
								  .priority = PRIORITY_BY_RULE},
						 .table_key = root_name(relation),
						 .names = describe_table(relation),
						 .closing = describe_writer(),
						 .names_objects = type_names_objects(relation->rd_rel->reltype, -1),
						 .key_count = trigger->tgnargs - 1,
						 .key_columns = palloc(trigger->tgnargs * sizeof(int))};
	for (int i = 0; i < capture->key_count; i++)
	{
		capture->key_columns[i] = SPI_fnumber(RelationGetDescr(relation), trigger->tgargs[i + 1]);
		if (capture->key_columns[i] <= 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("key column \"%s\" of trigger \"%s\" does not exist in table \"%s\"",
						   trigger->tgargs[i + 1], trigger->tgname,
						   RelationGetRelationName(relation)));
	}
	return capture;
}

/* The table's key must not follow quote_all_identifiers. */
static void
capture_remember(void *argument)
{
	FunctionCallInfo fcinfo = argument;
	MemoryContext caller = MemoryContextSwitchTo(fcinfo->flinfo->fn_mcxt);

	fcinfo->flinfo->fn_extra = capture_create((TriggerData *) fcinfo->context);
	MemoryContextSwitchTo(caller);
}

static const Capture *
capture_get(FunctionCallInfo fcinfo, const TriggerData *data)
{
	const Capture *capture = fcinfo->flinfo->fn_extra;

	if (capture == NULL || capture->relation != RelationGetRelid(data->tg_relation) ||
		capture->user != GetUserId())
		with_fixed_settings(false, capture_remember, fcinfo);
	return fcinfo->flinfo->fn_extra;
}

/* One column's text, or for several a JSON array of their texts. */
static text *
row_key(const Capture *capture, HeapTuple tuple, TupleDesc columns)
{
	StringInfoData key;

	initStringInfo(&key);
	for (int i = 0; i < capture->key_count; i++)
	{
		char *value = SPI_getvalue(tuple, columns, capture->key_columns[i]);

		if (capture->key_count > 1)
			appendStringInfoChar(&key, i == 0 ? '[' : ',');
		if (value != NULL && capture->key_count > 1)
			escape_json(&key, value);
		else
			appendStringInfoString(&key, value ? value : "null");
	}
	if (capture->key_count > 1)
		appendStringInfoChar(&key, ']');

	/* Rows that share a long prefix then share an order, which is harmless; an error is not. */
	return cstring_to_text_with_len(key.data, pg_mbcliplen(key.data, key.len, MAX_LABEL_BYTES));
}

static void
append_row(StringInfo json, const char *member, HeapTuple tuple, TupleDesc columns)
{
	appendStringInfoString(json, member);
	if (tuple == NULL)
	{
		appendStringInfoString(json, "null");
		return;
	}

	text *row =
		DatumGetTextPP(DirectFunctionCall1(row_to_json, heap_copy_tuple_as_datum(tuple, columns)));

	appendBinaryStringInfo(json, VARDATA_ANY(row), VARSIZE_ANY_EXHDR(row));
}

static void
check_firing(FunctionCallInfo fcinfo)
{
	const TriggerData *data = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_AFTER(data->tg_event) ||
		(TRIGGER_FIRED_FOR_STATEMENT(data->tg_event) && !TRIGGER_FIRED_BY_TRUNCATE(data->tg_event)))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("broker.capture must be fired AFTER, and FOR EACH ROW or by TRUNCATE"));
	if (data->tg_trigger->tgnargs < 1)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("trigger \"%s\" names no service", data->tg_trigger->tgname),
				errhint("Use broker.capture('service' [, 'key column' ...])."));
}

/* One firing, and the message that it makes */
typedef struct Change
{
	const TriggerData *data;
	const Capture *capture;
	Post post;
	Body body;
} Change;

static void
describe_change(void *argument)
{
	Change *change = argument;
	const TriggerData *data = change->data;
	const Capture *capture = change->capture;
	TriggerEvent event = data->tg_event;
	TupleDesc columns = RelationGetDescr(data->tg_relation);
	bool inserts = TRIGGER_FIRED_BY_INSERT(event);
	StringInfoData json;

	initStringInfo(&json);
	appendStringInfoString(&json, "{\"op\":\"");
	appendStringInfoString(&json, inserts						   ? "INSERT"
								  : TRIGGER_FIRED_BY_UPDATE(event) ? "UPDATE"
								  : TRIGGER_FIRED_BY_DELETE(event) ? "DELETE"
																   : "TRUNCATE");
	appendStringInfoString(&json, capture->names);
	append_row(&json, ",\"old\":", inserts ? NULL : data->tg_trigtuple, columns);
	append_row(&json, ",\"new\":", inserts ? data->tg_trigtuple : data->tg_newtuple, columns);
	appendStringInfoString(&json, capture->closing);
	change->body = body_from_text(json.data, json.len);
	change->post = capture->post;
	change->post.key = capture->key_count > 0 && data->tg_trigtuple != NULL
						   ? row_key(capture, data->tg_trigtuple, columns)
						   : capture->table_key;
}

PG_FUNCTION_INFO_V1(broker_capture);
Datum
broker_capture(PG_FUNCTION_ARGS)
{
	check_firing(fcinfo);
	broker_enter(true);

	const TriggerData *data = (TriggerData *) fcinfo->context;
	Change change = {data, capture_get(fcinfo, data)};

	with_fixed_settings(change.capture->names_objects, describe_change, &change);
	post_one(&change.post, change.body, &(PostId){0});
	return PointerGetDatum(NULL);
}
