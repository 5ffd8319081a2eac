/*
 * standing.h
 *	  In whose name a subscription or an event notification posts.
 */
#ifndef BROKER_POST_STANDING_H
#define BROKER_POST_STANDING_H

extern Oid subscriber_owner(const text *name);
extern Oid subscription_role(Oid topic, const text *service, Oid maker);
extern Oid notification_role(Oid watched_queue, const char *recipient, Oid maker);

#endif
