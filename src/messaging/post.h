/*
 * post.h
 *	  One-way messages.
 */
#ifndef BROKER_POST_H
#define BROKER_POST_H

#include "store/row.h"

#define PRIORITY_BY_RULE (-1)
#define MAX_LABEL_BYTES 1024 /* of a key or a tag */

#define DEFAULT_DEDUP_WINDOW (600 * USECS_PER_SEC)

/* All about a post but its body.  Pointers may be NULL and times 0, except the first two. */
typedef struct Post
{
	const text *service;
	const text *type;
	Oid role; /* whose right to post counts */
	text *key;
	text *tag;
	struct varlena *headers;
	int priority;
	TimestampTz deliver_at;
	TimestampTz expires_at;
	int16 hops;		  /* above 0 if it comes from another database */
	bool may_be_held; /* for want of a route, since it is for a subscriber */
} Post;

/* A message's id: given, or taken by the first copy that is enqueued. */
typedef struct PostId
{
	bool is_set;
	pg_uuid_t id;
	bool is_from_elsewhere; /* it has had an earlier life, so a queue may have it already */
} PostId;

/* A service or a topic that has been checked and locked, for a type and a role */
typedef struct Target
{
	uint64 epoch;
	Oid role;
	int16 hops;
	const text *name;
	const Service *service; /* NULL if it is in another database */
	const MessageType *type;
	const Queue *queue; /* NULL unless it is a service here */
	int priority;
	Envelope envelope;

	/* For another database */
	const List *exits;
	bool is_authorized;
} Target;

/* post.c */
extern bool may_post(const text *name, Oid role);
extern const char *post_refusal(const Post *post, Body body);
extern void target_open(Target *target, const Post *post);
extern const Target *post_check(const Post *post, const Body *bodies, int count);
extern Envelope target_envelope(const Target *target, const Post *post);
extern void target_put(const Target *target, const Post *post, const Body *bodies, int count,
					   PostId *id);
extern void post_give_up(const Post *post, Body body, PostId *id, const char *reason);
extern bool post_one(const Post *post, Body body, PostId *id);
extern Post post_from_arguments(FunctionCallInfo fcinfo, int type_argument);

/* remote_post.c */
extern bool target_is_remote(const Post *post, const List **exits);
extern void target_open_remote(Target *target, const Post *post);
extern void target_address(const Target *target, const Post *post, Envelope *envelope,
						   Waybill *waybill);
extern Post post_from_waybill(const Envelope *envelope, Oid role);

static inline bool
target_is_topic(const Target *target)
{
	return target->service != NULL && target->service->is_topic;
}

/* topic.c */
extern bool topic_publish(const Service *topic, const Post *post, Body body, PostId *id);

/* standing.c */
extern Oid subscriber_owner(const text *name);
extern Oid subscription_role(Oid topic, const text *service, Oid maker);
extern Oid notification_role(Oid watched_queue, const char *recipient, Oid maker);

/* dedup.c */
extern bool dedup_claim(const Target *target, const text *dedup_id, pg_uuid_t *id,
						ItemPointer claim);
extern void dedup_release(const pg_uuid_t *message_id);
extern void dedup_keep(const pg_uuid_t *message_id);
extern void dedup_sweep(Cursor *cursor, TimestampTz *next_expiry);

/* half.c */
extern bool half_message_can_check(const pg_uuid_t *id);
extern void half_message_check(const pg_uuid_t *id);
extern bool half_messages_of(const text *service, bool remove);

#endif
