/*
 * topic.c
 *	  Topics and their subscriptions.
 *
 * A topic is a row among the services, so that the two share a namespace, and a
 * view to grant on.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "arguments.h"
#include "ddl/ddl.h"
#include "messaging/post.h"

static const Kind subscription_kind = {.table = TABLE_SUBSCRIPTION};

/* A name such as "order.created" or "//shop/events" is one identifier, as it stands. */
static RangeVar *
view_name(const char *name)
{
	List *parts;

	if (strlen(name) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("topic name \"%s\" is too long", name),
				errdetail("The limit is %d bytes.", NAMEDATALEN - 1));
	if (SplitIdentifierString(pstrdup(name), '.', &parts) && strchr(name, '/') == NULL)
	{
		if (list_length(parts) == 1)
			return makeRangeVar(NULL, linitial(parts), -1);
		if (list_length(parts) == 2 && OidIsValid(get_namespace_oid(linitial(parts), true)))
			return makeRangeVar(linitial(parts), lsecond(parts), -1);
	}
	return makeRangeVar(NULL, pstrdup(name), -1);
}

static void
report_exists(FunctionCallInfo fcinfo, const Row *wanted, const Row *existing)
{
	const char *name = REQUIRED_STRING(0);
	bool is_topic = !existing->nulls[SERVICE_DISTRIBUTION];

	if (!is_topic || !REQUIRED_BOOL(2))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("%s \"%s\" already exists", is_topic ? "topic" : "service", name));
	if (option_changed(wanted, existing, TABLE_SERVICE, SERVICE_DISTRIBUTION))
		ereport(
			WARNING, errcode(ERRCODE_DUPLICATE_OBJECT),
			errmsg("topic \"%s\" already exists with a different distribution, skipping", name));
	else
		ereport(NOTICE, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("topic \"%s\" already exists, skipping", name));
}

PG_FUNCTION_INFO_V1(broker_create_topic);
Datum
broker_create_topic(PG_FUNCTION_ARGS)
{
	const char *name = REQUIRED_STRING(0);
	Row row;
	Row existing;

	broker_enter(true);
	check_may_create();
	check_name_length("topic", name, MAX_NAME_CHARACTERS);
	object_read_options(&topic_kind, fcinfo, &row);
	row_set(&row, SERVICE_DISTRIBUTION, argument_required(fcinfo, 1), true);
	option_choice(&row, SERVICE_DISTRIBUTION, distribution_names, "distribution");
	object_await_creation(TABLE_SERVICE, row.values[DEF_NAME]);
	if (object_lock(TABLE_SERVICE, row.values[DEF_NAME], LockTupleKeyShare, &existing))
	{
		report_exists(fcinfo, &row, &existing);
		PG_RETURN_VOID();
	}

	RangeVar *view = view_name(name);
	Oid schema = relation_creation_schema("topic", view, NULL);
	Oid relation = relation_create_view(
		schema, view->relname,
		psprintf("SELECT service, tags, filter FROM broker.subscriptions WHERE topic = %s",
				 quote_literal_cstr(name)));

	row_set(&row, SERVICE_QUEUE, ObjectIdGetDatum(relation), true);
	row_set_pointer(&row, SERVICE_CONTRACTS, construct_empty_array(TEXTOID));
	object_insert(&topic_kind, &row);
	PG_RETURN_VOID();
}

/* What a service and a topic have in common when they are dropped. */
void
drop_what_awaits_posts(const Row *row, bool cascade)
{
	if (half_messages_of(DatumGetTextPP(row->values[DEF_NAME]), cascade) && !cascade)
		report_in_use(TABLE_SERVICE, row, "It has half messages that are not settled.");
	drop_referrers(&subscription_kind, SUBSCRIPTION_SERVICE, TABLE_SERVICE, row, true);
	drop_referrers(&priority_kind, PRIORITY_LOCAL_SERVICE, TABLE_SERVICE, row, cascade);
}

static void
before_topic_drop(const Row *row, bool cascade)
{
	drop_what_awaits_posts(row, cascade);
	drop_referrers(&subscription_kind, SUBSCRIPTION_TOPIC, TABLE_SERVICE, row, true);
}

const Kind topic_kind = {.table = TABLE_SERVICE, .before_drop = before_topic_drop};

static const Service *
find_topic(const char *name, bool missing_ok)
{
	const Service *topic = catalog_by_name(TABLE_SERVICE, name);

	if (topic != NULL && !topic->is_topic)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is a service, not a topic", name));
	if (topic == NULL && !missing_ok)
		ereport(ERROR, errcode(ERRCODE_BROKER_UNKNOWN_SERVICE),
				errmsg("topic \"%s\" does not exist", name));
	if (topic == NULL)
		ereport(NOTICE, errmsg("topic \"%s\" does not exist, skipping", name));
	return topic;
}

PG_FUNCTION_INFO_V1(broker_drop_topic);
Datum
broker_drop_topic(PG_FUNCTION_ARGS)
{
	bool cascade = REQUIRED_BOOL(2);
	Row row;

	broker_enter(true);

	const Service *topic = find_topic(REQUIRED_STRING(0), REQUIRED_BOOL(1));

	if (topic == NULL)
		PG_RETURN_VOID();
	relation_check_owner("topic", topic->queue);
	if (object_lock(TABLE_SERVICE, PG_GETARG_DATUM(0), LockTupleExclusive, &row) &&
		DatumGetInt32(row.values[DEF_ID]) == topic->named.id)
	{
		object_remove(&topic_kind, &row, cascade);
		relation_drop(topic->queue, cascade ? DROP_CASCADE : DROP_RESTRICT, 0);
	}
	PG_RETURN_VOID();
}

/* Each topic is searched once, however many paths lead to it. */
static bool
leads_to(const char *from, const char *to, List **searched)
{
	const List *subscriptions = catalog_subscriptions(from);
	ListCell *cell;

	check_stack_depth();
	if (strcmp(from, to) == 0)
		return true;
	if (subscriptions == NIL || list_has_string(*searched, from))
		return false;
	*searched = lappend(*searched, unconstify(char *, from));
	foreach (cell, subscriptions)
		if (leads_to(text_to_cstring(((const Subscription *) lfirst(cell))->service), to, searched))
			return true;
	return false;
}

static void
check_subscriber(const Service *topic, const char *name)
{
	Post post = {.service = cstring_to_text(name),
				 .type = cstring_to_text(DEFAULT_NAME),
				 .role = GetUserId()};
	const List *exits;
	List *searched = NIL;

	if (target_is_remote(&post, &exits))
	{
		post_check(&post, NULL, 0);
		return;
	}
	object_refer(TABLE_SERVICE, name);

	const Service *service = catalog_require(TABLE_SERVICE, name);

	relation_check_privilege(service->is_topic ? "topic" : "queue", service->queue, GetUserId(),
							 ACL_INSERT);
	if (!service->is_topic)
		return;

	/* Two transactions could each add half of a cycle. */
	LockRelationOid(table_oid(TABLE_SUBSCRIPTION), ShareRowExclusiveLock);
	if (leads_to(name, topic->named.name, &searched))
		ereport(ERROR, errcode(ERRCODE_INVALID_RECURSION),
				errmsg("subscribing topic \"%s\" to topic \"%s\" would make a cycle", name,
					   topic->named.name));
}

static Datum
subscription_name(const Service *topic, const char *service)
{
	return CStringGetTextDatum(psprintf("%d %s", topic->named.id, service));
}

static Datum
distinct_tags(Datum array)
{
	List *tags = text_array_to_list(array_without_nulls(array, "tags"));
	List *distinct = NIL;

	list_sort(tags, compare_names);
	for (int i = 0; i < list_length(tags); i++)
		if (i == 0 || strcmp(list_nth(tags, i), list_nth(tags, i - 1)) != 0)
			distinct = lappend(distinct, list_nth(tags, i));
	return list_to_text_array(distinct);
}

/* Its maker may change it, and so may the owner of either end. */
static void
check_subscription_right(const Service *topic, const Row *row)
{
	const char *name = OPTION_STRING(row, SUBSCRIPTION_SERVICE);
	const Service *service = catalog_by_name(TABLE_SERVICE, name);
	Oid owners[] = {DatumGetObjectId(row->values[DEF_OWNER]), relation_owner(topic->queue),
					service ? relation_owner(service->queue) : InvalidOid};

	/* Its maker has been dropped, and it delivers nothing. */
	if (!role_exists(owners[0]) && may_post(cstring_to_text(name), GetUserId()))
		return;
	for (int i = 0; i < lengthof(owners); i++)
		if (OidIsValid(owners[i]) && has_privs_of_role(GetUserId(), owners[i]))
			return;
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("the subscription of \"%s\" to topic \"%s\" belongs to another role", name,
				   topic->named.name));
}

PG_FUNCTION_INFO_V1(broker_subscribe);
Datum
broker_subscribe(PG_FUNCTION_ARGS)
{
	broker_enter(true);

	const Service *topic = find_topic(REQUIRED_STRING(0), false);
	const char *service = REQUIRED_STRING(1);
	Row row;
	Row old;

	relation_check_privilege("topic", topic->queue, GetUserId(), ACL_SELECT);
	object_refer(TABLE_SERVICE, topic->named.name);
	check_subscriber(topic, service);

	object_read_options(&subscription_kind, fcinfo, &row);
	row.values[DEF_NAME] = subscription_name(topic, service);
	row_set_pointer(&row, SUBSCRIPTION_TOPIC, topic->named.name_text);
	row_set(&row, SUBSCRIPTION_SERVICE, PG_GETARG_DATUM(1), true);
	row_set(&row, SUBSCRIPTION_TAGS, PG_ARGISNULL(2) ? 0 : distinct_tags(PG_GETARG_DATUM(2)),
			!PG_ARGISNULL(2));
	row_set(&row, SUBSCRIPTION_FILTER, PG_GETARG_DATUM(3), !PG_ARGISNULL(3));
	object_await_creation(TABLE_SUBSCRIPTION, row.values[DEF_NAME]);
	if (object_lock(TABLE_SUBSCRIPTION, row.values[DEF_NAME], LockTupleExclusive, &old))
	{
		check_subscription_right(topic, &old);
		row.tid = old.tid;
		row_set(&row, DEF_ID, old.values[DEF_ID], true);
		row_update(TABLE_SUBSCRIPTION, &row);
	}
	else
		object_insert(&subscription_kind, &row);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(broker_unsubscribe);
Datum
broker_unsubscribe(PG_FUNCTION_ARGS)
{
	broker_enter(true);

	bool if_exists = REQUIRED_BOOL(2);
	const Service *topic = find_topic(REQUIRED_STRING(0), if_exists);
	const char *service = REQUIRED_STRING(1);
	Row row;

	if (topic == NULL)
		PG_RETURN_VOID();
	if (object_lock(TABLE_SUBSCRIPTION, subscription_name(topic, service), LockTupleExclusive,
					&row))
	{
		check_subscription_right(topic, &row);
		object_remove(&subscription_kind, &row, false);
	}
	else
		ereport(if_exists ? NOTICE : ERROR, if_exists ? 0 : errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("\"%s\" does not subscribe to topic \"%s\"", service, topic->named.name));
	PG_RETURN_VOID();
}
