/*
 * post.c
 *	  One-way messages.  A post takes no lock that another poster could wait for.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/jsonb.h"
#include "utils/memutils.h"

#include "arguments.h"
#include "catalog/routing.h"
#include "messaging/copies.h"
#include "messaging/dialog.h"
#include "messaging/poison.h"
#include "messaging/post.h"
#include "store/buffer.h"
#include "store/state.h"

#define MAX_HEADERS_BYTES 65536
#define TARGETS 8

static const Contract *
accepting_contract(const Service *service, const MessageType *type, bool *is_for_target)
{
	ListCell *cell;

	*is_for_target = false;
	foreach (cell, service->contracts)
	{
		const Contract *contract = catalog_require(TABLE_CONTRACT, lfirst(cell));

		if (list_has_string(contract->initiator_types, type->named.name))
			return contract;
		*is_for_target |= list_has_string(contract->target_types, type->named.name);
	}
	return NULL;
}

static const Contract *
find_contract(const Service *service, const MessageType *type)
{
	bool is_for_target;
	const Contract *contract = accepting_contract(service, type, &is_for_target);

	if (contract == NULL)
		ereport(ERROR,
				errcode(is_for_target ? ERRCODE_BROKER_WRONG_DIRECTION
									  : ERRCODE_BROKER_TYPE_NOT_IN_CONTRACT),
				errmsg("service \"%s\" does not accept message type \"%s\"", service->named.name,
					   type->named.name),
				errdetail("None of its contracts lets an initiator send that type."));
	return contract;
}

/* Whether the role has the rights that posting takes, as far as there is anything to check. */
bool
may_post(const text *name, Oid role)
{
	const List *exits;

	if (!target_is_remote(&(Post){.service = name, .may_be_held = true}, &exits))
		return relation_permits(
			((const Service *) catalog_require(TABLE_SERVICE, text_to_cstring(name)))->queue, role,
			ACL_INSERT);
	return may_use_exits(exits, role);
}

/* For a post that was accepted earlier: NULL if the local service takes it, or else why not. */
const char *
post_refusal(const Post *post, Body body)
{
	const Service *service = catalog_require(TABLE_SERVICE, text_to_cstring(post->service));
	const MessageType *type = catalog_by_name(TABLE_MESSAGE_TYPE, text_to_cstring(post->type));
	bool is_for_target;

	if (!role_exists(post->role) || !relation_permits(service->queue, post->role, ACL_INSERT))
		return "Its poster may not post to the service.";
	if (type == NULL || service->is_topic ||
		accepting_contract(service, type, &is_for_target) == NULL)
		return "The service does not accept its type.";
	return body_fault(type, body);
}

static void
target_open_here(Target *target, const Post *post)
{
	char *name = text_to_cstring(post->service);

	target->service = catalog_require(TABLE_SERVICE, name);
	target->name = target->service->named.name_text;
	if (target->service->is_topic)
	{
		relation_check_privilege("topic", target->service->queue, post->role, ACL_INSERT);
		return;
	}
	target->queue = service_lock(target->service->named.id, RowExclusiveLock, &target->service);
	if (target->queue == NULL)
		catalog_report_unknown(TABLE_SERVICE, name);
	queue_check_privilege(target->queue, post->role, ACL_INSERT);

	const Contract *contract = find_contract(target->service, target->type);

	target->priority = catalog_priority(contract->named.name, name, NULL);
	target->envelope = (Envelope){.storage = target->queue->storage,
								  .service_id = target->service->named.id,
								  .contract = stored_name(&contract->named),
								  .type = stored_name(&target->type->named)};
}

void
target_open(Target *target, const Post *post)
{
	uint64 epoch = checks_epoch;
	const List *exits;

	*target = (Target){.role = post->role, .hops = post->hops};
	target->type = catalog_require(TABLE_MESSAGE_TYPE, text_to_cstring(post->type));
	if (target_is_remote(post, &exits))
		target_open_remote(target, post);
	else
		target_open_here(target, post);
	warn_if_copy();
	target->epoch = epoch;
}

static const Target *
target_get(const Post *post)
{
	static Target targets[TARGETS];
	static int oldest;

	for (const Target *target = targets; target < targets + TARGETS; target++)
		if (target->epoch == checks_epoch && target->role == post->role &&
			target->hops == post->hops && text_equal(target->name, post->service) &&
			text_equal(target->type->named.name_text, post->type))
			return target;

	Target *target = &targets[oldest];

	oldest = (oldest + 1) % TARGETS;
	target_open(target, post);
	return target;
}

static void
check_size(const char *what, const struct varlena *value, int limit)
{
	if (value != NULL && VARSIZE_ANY_EXHDR(value) > limit)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a post's %s cannot exceed %d bytes", what, limit));
}

/* Raises unless the post may be made.  The result lasts until the next call. */
const Target *
post_check(const Post *post, const Body *bodies, int count)
{
	const Target *target = target_get(post);

	check_size("key", post->key, MAX_LABEL_BYTES);
	check_size("tag", post->tag, MAX_LABEL_BYTES);
	check_size("headers", post->headers, MAX_HEADERS_BYTES);
	for (int i = 0; i < count && target->type->validation != VALIDATE_NONE; i++)
	{
		char *fault = body_fault(target->type, bodies[i]);

		if (fault != NULL)
			ereport(ERROR, errcode(ERRCODE_BROKER_INVALID_BODY),
					errmsg("invalid body for message type \"%s\"", target->type->named.name),
					errdetail_internal("%s", fault),
					count > 1 ? errcontext("element %d of the batch", i + 1) : 0);
	}
	return target;
}

Envelope
target_envelope(const Target *target, const Post *post)
{
	Envelope envelope = target->envelope;

	envelope.lane = LANE(post->priority == PRIORITY_BY_RULE ? target->priority : post->priority,
						 post->key == NULL);
	envelope.key = post->key;
	envelope.tag = post->tag;
	envelope.headers = post->headers;
	envelope.expires_at = post->expires_at;
	if (post->key != NULL)
		envelope.stream = id_of_key(envelope.service_id, post->key);
	if (post->deliver_at != 0 && post->deliver_at > GetCurrentTimestamp())
	{
		envelope.lane = LANE_IN_BAND(envelope.lane, BAND_DELAYED);
		envelope.due_at = post->deliver_at;
	}
	return envelope;
}

/* Gives the id that the post has in the target's queue.  False if it is there already. */
static bool
target_admits(const Target *target, const PostId *id, pg_uuid_t *own)
{
	*own = id->id;
	return !id->is_from_elsewhere || target->queue == NULL ||
		   admit_arrival(target->queue, target->service->named.id, own);
}

/* For a target that is no topic.  The id is for one body, and NULL for a batch. */
void
target_put(const Target *target, const Post *post, const Body *bodies, int count, PostId *id)
{
	Envelope envelope = target_envelope(target, post);
	Waybill waybill;
	pg_uuid_t own;

	if (id != NULL && !target_admits(target, id, &own))
		return;
	if (target->service == NULL)
		target_address(target, post, &envelope, &waybill);
	for (int i = 0; i < count; i++)
	{
		Message *message = enqueue(&envelope, bodies[i], SEQUENCE_NONE);

		if (id != NULL && id->is_set)
			message->id = own;
		else if (id != NULL)
			*id = (PostId){true, message->id};
	}
}

/* Unlike target_open it refuses nothing, since the post is not delivered. */
static Target
target_for_dead_letter(const Post *post)
{
	const MessageType *type = catalog_require(TABLE_MESSAGE_TYPE, text_to_cstring(post->type));
	const char *name = text_to_cstring(post->service);
	Target target = {.envelope.type = stored_name(&type->named)};
	const Contract *contract = NULL;
	bool is_for_target;

	if (!target_is_remote(post, &target.exits))
	{
		target.service = catalog_require(TABLE_SERVICE, name);
		target.queue = catalog_queue(target.service->queue);
		target.envelope.service_id = target.service->named.id;
		contract = accepting_contract(target.service, type, &is_for_target);
	}
	target.envelope.contract = contract ? stored_name(&contract->named) : NULL;
	target.priority = contract ? catalog_priority(contract->named.name, name, NULL)
							   : catalog_priority(NULL, NULL, name);
	return target;
}

/* Makes a new post a dead letter of its service's queue, which the caller has locked. */
void
post_give_up(const Post *post, Body body, PostId *id, const char *reason)
{
	Target target = target_for_dead_letter(post);
	Envelope envelope = target_envelope(&target, post);
	Message message = {.envelope = &envelope,
					   .body = body,
					   .sequence = SEQUENCE_NONE,
					   .enqueued_at = GetCurrentTimestamp()};

	if (!id->is_set)
		*id = (PostId){true, id_new()};
	if (!target_admits(&target, id, &message.id))
		return;
	message.position =
		positions_take(target.queue ? target.queue->storage : table_oid(TABLE_TRANSMISSION), 1);
	dead_letter_add_for(target.queue, post->service, &message, reason);
}

static bool
put_one(const Target *target, const Post *post, Body body, PostId *id)
{
	if (target_is_topic(target))
		return topic_publish(target->service, post, body, id);
	target_put(target, post, &body, 1, id);
	return true;
}

/* False if it was for a topic, and matched nobody. */
bool
post_one(const Post *post, Body body, PostId *id)
{
	return put_one(post_check(post, &body, 1), post, body, id);
}

/* The service is the first argument.  The key, the tag and the headers follow the type. */
Post
post_from_arguments(FunctionCallInfo fcinfo, int type_argument)
{
	Post post = {.service = REQUIRED_TEXT(0),
				 .type = REQUIRED_TEXT(type_argument),
				 .role = GetUserId(),
				 .key = OPTIONAL_TEXT(type_argument + 1),
				 .tag = OPTIONAL_TEXT(type_argument + 2),
				 .priority = PRIORITY_BY_RULE};

	broker_enter(true);
	if (!PG_ARGISNULL(type_argument + 3))
	{
		Jsonb *headers = PG_GETARG_JSONB_P(type_argument + 3);

		if (!JB_ROOT_IS_OBJECT(headers))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("argument \"headers\" must be a JSON object"));
		post.headers = (struct varlena *) headers;
	}
	return post;
}

static Post
post_with_priority(FunctionCallInfo fcinfo)
{
	Post post = post_from_arguments(fcinfo, 2);

	if (!PG_ARGISNULL(6))
		post.priority = check_priority(PG_GETARG_INT32(6));
	return post;
}

/* The time to live starts when the message is due. */
static void
read_times(FunctionCallInfo fcinfo, Post *post)
{
	if (!PG_ARGISNULL(7))
		post->deliver_at = Max(PG_GETARG_TIMESTAMPTZ(7), 0);
	if (PG_ARGISNULL(8))
		return;

	int64 ttl = interval_positive(PG_GETARG_DATUM(8), "ttl", false);
	TimestampTz start = Max(post->deliver_at, GetCurrentTimestamp());

	post->expires_at = start < END_TIMESTAMP - ttl ? start + ttl : 0;
}

static bool
post_unless_duplicate(const Post *post, Body body, const text *dedup_id, PostId *id)
{
	const Target *target = post_check(post, &body, 1);
	ItemPointerData claim;

	check_size("dedup_id", dedup_id, MAX_LABEL_BYTES);
	*id = (PostId){true, id_new()};
	if (!dedup_claim(target, dedup_id, &id->id, &claim) || put_one(target, post, body, id))
		return true;
	row_delete(TABLE_DEDUP, &claim, true);
	return false;
}

PG_FUNCTION_INFO_V1(broker_post);
Datum
broker_post(PG_FUNCTION_ARGS)
{
	Post post = post_with_priority(fcinfo);
	Body body = body_from_argument(fcinfo, 1);
	PostId *id = palloc0(sizeof(PostId));

	read_times(fcinfo, &post);
	if (PG_ARGISNULL(9) ? !post_one(&post, body, id)
						: !post_unless_duplicate(&post, body, PG_GETARG_TEXT_PP(9), id))
		PG_RETURN_NULL();
	PG_RETURN_UUID_P(&id->id);
}

PG_FUNCTION_INFO_V1(broker_post_batch);
Datum
broker_post_batch(PG_FUNCTION_ARGS)
{
	Post post = post_with_priority(fcinfo);
	int count;
	Body *bodies = bodies_from_argument(fcinfo, 1, &count);
	const Target *target = post_check(&post, bodies, count);

	if (!target_is_topic(target))
	{
		target_put(target, &post, bodies, count, NULL);
		PG_RETURN_VOID();
	}

	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker publish", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	for (int i = 0; i < count; i++)
	{
		topic_publish(target->service, &post, bodies[i], &(PostId){0});
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	PG_RETURN_VOID();
}
