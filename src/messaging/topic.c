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
	Oid role;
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
	bool is_nested; /* a subscriber is a topic */
	bool has_matched;
} Fanout;

typedef struct Choice
{
	Member *member;
	uint64 score;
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

/* The subscriber must still have the rights that subscribing took. */
static bool
is_allowed(const Service *topic, Member *member)
{
	if (member->checked_in != catalog_epoch)
	{
		uint64 epoch = catalog_epoch;

		member->role = get_role_oid(member->subscription->role, true);
		member->is_allowed = OidIsValid(member->role) &&
							 relation_permits(topic->queue, member->role, ACL_SELECT) &&
							 may_post(member->subscription->service, member->role);
		member->checked_in = epoch;
	}
	return member->is_allowed;
}

static void
deliver_to(Member *member, Fanout *fanout)
{
	Post post = *fanout->message.post;
	Target *target = &member->target;

	post.service = member->subscription->service;
	post.role = member->role;
	if (target->epoch != catalog_epoch || !text_equal(target->type->named.name_text, post.type))
		target_open(target, &post);

	/* Two paths may lead to one service, which gets one copy. */
	fanout->is_nested |= target->service->is_topic;
	if (fanout->is_nested && list_member_int(fanout->reached, target->service->named.id))
		return;
	fanout->reached = lappend_int(fanout->reached, target->service->named.id);
	if (target->service->is_topic)
	{
		publish(target->service, fanout);
		return;
	}
	target_put(target, &post, &fanout->message.body, 1, fanout->id);
	fanout->has_matched = true;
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

	Choice candidate = {member, score(member, fanout->message.post->key)};

	if (choice->member == NULL || candidate.score > choice->score)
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
publish(const Service *topic, Fanout *fanout)
{
	const Audience *audience = audience_of(topic);
	const text *tag = fanout->message.post->tag;
	Choice choice = {0};
	ListCell *cell;

	check_stack_depth();
	foreach (cell, audience->untagged)
		consider(topic, lfirst(cell), fanout, &choice);
	if (tag != NULL)
	{
		uint32 hash = hash_text(tag);

		for (int i = first_with_hash(audience, hash);
			 i < audience->tagged_count && audience->tagged[i].hash == hash; i++)
			if (text_equal(audience->tagged[i].tag, tag))
				consider(topic, audience->tagged[i].member, fanout, &choice);
	}
	if (choice.member != NULL)
		deliver_to(choice.member, fanout);
}

/* Returns whether anyone got it.  All copies have one id. */
bool
topic_publish(const Service *topic, const Post *post, Body body, PostId *id)
{
	Fanout fanout = {.message = {post, body}, .id = id};

	publish(topic, &fanout);
	list_free(fanout.reached);
	return fanout.has_matched;
}
