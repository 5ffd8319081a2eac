/*
 * topic.c
 *	  Publishing to a topic's subscribers, all in the poster's transaction.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "arguments.h"
#include "messaging/post.h"

typedef struct Member
{
	const Subscription *subscription;
	uint64 checked_in; /* the epoch in which is_allowed was worked out */
	bool is_allowed;
	bool shares_queue; /* with other services */
	Target target;
} Member;

typedef struct Tagged
{
	uint32 hash;
	text *tag;
	Member *member;
} Tagged;

/* A topic's subscriptions, arranged so that a post meets only those for its tag */
typedef struct Audience
{
	List *untagged;
	Tagged *tagged; /* sorted by hash */
	int tagged_count;
} Audience;

typedef struct Fanout
{
	Filtered message;
	PostId *id;
	List *reached;
	List *shared_queues; /* that have a copy */
	bool is_nested;		 /* a subscriber is a topic */
	int copies;
} Fanout;

typedef struct Choice
{
	Member *member;
	uint64 score;
	List *tried; /* topics that had nobody for the post */
} Choice;

static void publish(const Service *topic, Fanout *fanout);

static uint32
hash_text(const text *value)
{
	return hash_bytes((const unsigned char *) VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value));
}

static int
compare_tagged(const void *a, const void *b)
{
	uint32 first = ((const Tagged *) a)->hash;
	uint32 second = ((const Tagged *) b)->hash;

	return (first > second) - (first < second);
}

static Audience *
audience_build(const List *subscriptions)
{
	Audience *audience = palloc0(sizeof(Audience));
	Size tags = 0;
	ListCell *cell;
	ListCell *tag;

	foreach (cell, subscriptions)
		tags += list_length(((const Subscription *) lfirst(cell))->tags);
	audience->tagged = palloc(tags * sizeof(Tagged));
	foreach (cell, subscriptions)
	{
		Member *member = palloc0(sizeof(Member));

		member->subscription = lfirst(cell);
		if (!member->subscription->has_tags)
			audience->untagged = lappend(audience->untagged, member);
		foreach (tag, member->subscription->tags)
		{
			text *name = cstring_to_text(lfirst(tag));

			audience->tagged[audience->tagged_count++] = (Tagged){hash_text(name), name, member};
		}
	}
	qsort(audience->tagged, tags, sizeof(Tagged), compare_tagged);
	return audience;
}

/* It lives and dies with the cached definition. */
static const Audience *
audience_of(const Service *topic)
{
	if (topic->audience == NULL)
	{
		const List *subscriptions = catalog_subscriptions(topic->named.name);
		MemoryContext caller =
			MemoryContextSwitchTo(GetMemoryChunkContext(unconstify(Service *, topic)));

		unconstify(Service *, topic)->audience = audience_build(subscriptions);
		MemoryContextSwitchTo(caller);
	}
	return topic->audience;
}

/* False if it has been dropped, perhaps while we waited for the lock. */
static bool
lock_if_local(Member *member)
{
	const Service *service =
		catalog_by_name(TABLE_SERVICE, text_to_cstring(member->subscription->service));

	if (service == NULL || service->is_topic)
		return true;

	const Queue *queue = service_lock(service->named.id, RowExclusiveLock, &service);

	member->shares_queue = queue != NULL && list_length(catalog_services_of(queue->relation)) > 1;
	return queue != NULL;
}

/* The subscriber must still have the rights that subscribing took. */
static bool
is_allowed(const Service *topic, Member *member)
{
	if (member->checked_in != checks_epoch)
	{
		uint64 epoch = checks_epoch;
		Oid role = member->subscription->role;

		member->is_allowed = lock_if_local(member) && role_exists(role) &&
							 relation_permits(topic->queue, role, ACL_SELECT) &&
							 may_post(member->subscription->service, role);

		member->checked_in = epoch;
	}
	return member->is_allowed;
}

static bool
has_reached(const Fanout *fanout, const text *service)
{
	ListCell *cell;

	foreach (cell, fanout->reached)
		if (text_equal(lfirst(cell), service))
			return true;
	return false;
}

static void
deliver_to(Member *member, Fanout *fanout)
{
	Post post = *fanout->message.post;
	Target *target = &member->target;

	post.service = member->subscription->service;
	post.role = member->subscription->role;
	post.may_be_held = true;
	post.hops = 0; /* the subscriber is found as this database's own posters would find it */
	if (target->epoch != checks_epoch || !text_equal(target->type->named.name_text, post.type))
		target_open(target, &post);

	/* Two paths may lead to one service, which gets one copy. */
	fanout->is_nested |= target_is_topic(target);
	if (fanout->is_nested && has_reached(fanout, post.service))
	{
		fanout->copies += !target_is_topic(target);
		return;
	}
	fanout->reached = lappend(fanout->reached, unconstify(text *, post.service));
	if (target_is_topic(target))
	{
		publish(target->service, fanout);
		return;
	}
	post.hops = fanout->message.post->hops;

	/* Within a queue an id must name one copy, for ack and cancel. */
	bool is_second =
		member->shares_queue && list_member_oid(fanout->shared_queues, target->envelope.storage);

	if (member->shares_queue)
		fanout->shared_queues = lappend_oid(fanout->shared_queues, target->envelope.storage);
	target_put(target, &post, &fanout->message.body, 1, is_second ? NULL : fanout->id);
	fanout->copies++;
}

/* The best score wins, so a key moves only to a newcomer, or when its subscriber leaves. */
static uint64
score(const Member *member, const text *key)
{
	if (key == NULL)
		return pg_prng_uint64(&pg_global_prng_state);
	return hash_bytes_extended((const unsigned char *) VARDATA_ANY(key), VARSIZE_ANY_EXHDR(key),
							   hash_text(member->subscription->service));
}

static void
consider(const Service *topic, Member *member, Fanout *fanout, Choice *choice)
{
	const struct varlena *filter = member->subscription->filter;

	if (!is_allowed(topic, member) || (filter != NULL && !filter_matches(filter, &fanout->message)))
		return;
	if (topic->distribution == TO_ALL_SUBSCRIBERS)
	{
		deliver_to(member, fanout);
		return;
	}

	Choice candidate = {member, score(member, fanout->message.post->key), choice->tried};

	if (!list_member_ptr(choice->tried, member) &&
		(choice->member == NULL || candidate.score > choice->score))
		*choice = candidate;
}

static int
first_with_hash(const Audience *audience, uint32 hash)
{
	int low = 0;
	int high = audience->tagged_count;

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (audience->tagged[middle].hash < hash)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
consider_all(const Service *topic, Fanout *fanout, Choice *choice)
{
	const Audience *audience = audience_of(topic);
	const text *tag = fanout->message.post->tag;
	ListCell *cell;

	foreach (cell, audience->untagged)
		consider(topic, lfirst(cell), fanout, choice);
	if (tag == NULL)
		return;

	uint32 hash = hash_text(tag);

	for (int i = first_with_hash(audience, hash);
		 i < audience->tagged_count && audience->tagged[i].hash == hash; i++)
		if (text_equal(audience->tagged[i].tag, tag))
			consider(topic, audience->tagged[i].member, fanout, choice);
}

static void
publish(const Service *topic, Fanout *fanout)
{
	int copies = fanout->copies;
	Choice choice = {0};

	check_stack_depth();
	for (;;)
	{
		consider_all(topic, fanout, &choice);
		if (choice.member == NULL)
			return;
		deliver_to(choice.member, fanout);
		if (fanout->copies > copies)
			return;
		choice = (Choice){.tried = lappend(choice.tried, choice.member)};
	}
}

/* Returns whether anyone got it. */
bool
topic_publish(const Service *topic, const Post *post, Body body, PostId *id)
{
	Fanout fanout = {.message = {post, body}, .id = id};

	publish(topic, &fanout);
	list_free(fanout.reached);
	return fanout.copies > 0;
}
