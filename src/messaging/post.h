/*
 * post.h
 *	  One-way messages.
 */
#ifndef BROKER_POST_H
#define BROKER_POST_H

#include "store/row.h"

#define PRIORITY_BY_RULE (-1)
#define MAX_LABEL_BYTES 1024 /* of a key or a tag */

/* All about a post but its body.  Any of key, tag and headers may be NULL. */
typedef struct Post
{
	const text *service;
	const text *type;
	Oid role; /* whose right to post counts */
	text *key;
	text *tag;
	struct varlena *headers;
	int priority;
} Post;

/* Returns the id of the last. */
extern pg_uuid_t post_bodies(const Post *post, const Body *bodies, int count);

#endif
