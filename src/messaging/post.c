/*
 * post.c
 *	  One-way messages.  A post takes no lock that another poster could wait for.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/jsonb.h"

#include "arguments.h"
#include "messaging/dialog.h"
#include "messaging/post.h"
#include "store/buffer.h"

#define MAX_HEADERS_BYTES 65536
#define TARGETS 8

/* A service that has been checked and locked for a type and a role */
typedef struct Target
{
	uint64 epoch;
	Oid role;
	const Service *service;
	const MessageType *type;
	int priority;
	Envelope envelope;
} Target;

static const Contract *
find_contract(const Service *service, const MessageType *type)
{
	bool is_for_target = false;
	ListCell *cell;

	foreach (cell, service->contracts)
	{
		const Contract *contract = catalog_require(TABLE_CONTRACT, lfirst(cell));

		if (list_has_string(contract->initiator_types, type->named.name))
			return contract;
		is_for_target |= list_has_string(contract->target_types, type->named.name);
	}
	ereport(ERROR,
			errcode(is_for_target ? ERRCODE_BROKER_WRONG_DIRECTION
								  : ERRCODE_BROKER_TYPE_NOT_IN_CONTRACT),
			errmsg("service \"%s\" does not accept message type \"%s\"", service->named.name,
				   type->named.name),
			errdetail("None of its contracts lets an initiator send that type."));
}

static void
target_open(Target *target, const Post *post)
{
	char *name = text_to_cstring(post->service);
	const Service *service = catalog_require(TABLE_SERVICE, name);
	const Queue *queue = service_lock(service->named.id, RowExclusiveLock, &service);

	if (queue == NULL)
		catalog_report_unknown(TABLE_SERVICE, name);
	queue_check_privilege(queue, post->role, ACL_INSERT);
	warn_if_copy();

	const MessageType *type = catalog_require(TABLE_MESSAGE_TYPE, text_to_cstring(post->type));
	const Contract *contract = find_contract(service, type);

	*target = (Target){.role = post->role,
					   .service = service,
					   .type = type,
					   .priority = catalog_priority(contract->named.name, name, NULL),
					   .envelope = {.storage = queue->storage,
									.service_id = service->named.id,
									.contract = stored_name(&contract->named),
									.type = stored_name(&type->named)}};
}

static const Target *
target_get(const Post *post)
{
	static Target targets[TARGETS];
	static int oldest;

	for (const Target *target = targets; target < targets + TARGETS; target++)
		if (target->epoch == catalog_epoch && target->role == post->role &&
			text_equal(target->service->named.name_text, post->service) &&
			text_equal(target->type->named.name_text, post->type))
			return target;

	Target *target = &targets[oldest++ % TARGETS];
	uint64 epoch = catalog_epoch;

	oldest %= TARGETS;
	target->epoch = 0;
	target_open(target, post);
	target->epoch = epoch;
	return target;
}

static void
check_size(const char *what, const struct varlena *value, int limit)
{
	if (value != NULL && VARSIZE_ANY_EXHDR(value) > limit)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a post's %s cannot exceed %d bytes", what, limit));
}

pg_uuid_t
post_bodies(const Post *post, const Body *bodies, int count)
{
	const Target *target = target_get(post);
	Envelope envelope = target->envelope;
	pg_uuid_t id = {0};

	check_size("key", post->key, MAX_LABEL_BYTES);
	check_size("tag", post->tag, MAX_LABEL_BYTES);
	check_size("headers", post->headers, MAX_HEADERS_BYTES);
	envelope.lane = LANE(post->priority == PRIORITY_BY_RULE ? target->priority : post->priority,
						 post->key == NULL);
	envelope.key = post->key;
	envelope.tag = post->tag;
	envelope.headers = post->headers;
	if (post->key != NULL)
		envelope.stream = id_of_key(envelope.service_id, post->key);

	for (int i = 0; i < count; i++)
	{
		char *fault = body_fault(target->type, bodies[i]);

		if (fault != NULL)
			ereport(ERROR, errcode(ERRCODE_BROKER_INVALID_BODY),
					errmsg("invalid body for message type \"%s\"", target->type->named.name),
					errdetail_internal("%s", fault),
					count > 1 ? errcontext("element %d of the batch", i + 1) : 0);
		id = enqueue(&envelope, bodies[i], SEQUENCE_NONE)->id;
	}
	return id;
}

static Post
post_from_arguments(FunctionCallInfo fcinfo)
{
	Post post = {.service = REQUIRED_TEXT(0),
				 .type = REQUIRED_TEXT(2),
				 .role = GetUserId(),
				 .key = OPTIONAL_TEXT(3),
				 .tag = OPTIONAL_TEXT(4),
				 .priority = PRIORITY_BY_RULE};

	if (!PG_ARGISNULL(5))
	{
		Jsonb *headers = PG_GETARG_JSONB_P(5);

		if (!JB_ROOT_IS_OBJECT(headers))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("argument \"headers\" must be a JSON object"));
		post.headers = (struct varlena *) headers;
	}
	if (!PG_ARGISNULL(6))
		post.priority = check_priority(PG_GETARG_INT32(6));
	return post;
}

PG_FUNCTION_INFO_V1(broker_post);
Datum
broker_post(PG_FUNCTION_ARGS)
{
	broker_enter(true);

	Post post = post_from_arguments(fcinfo);
	Body body = body_from_argument(fcinfo, 1);
	pg_uuid_t *id = palloc(sizeof(pg_uuid_t));

	*id = post_bodies(&post, &body, 1);
	PG_RETURN_UUID_P(id);
}

PG_FUNCTION_INFO_V1(broker_post_batch);
Datum
broker_post_batch(PG_FUNCTION_ARGS)
{
	broker_enter(true);

	Post post = post_from_arguments(fcinfo);
	int count;
	Body *bodies = bodies_from_argument(fcinfo, 1, &count);

	post_bodies(&post, bodies, count);
	PG_RETURN_VOID();
}
