/*
 * standing.c
 *	  In whose name a subscription or an event notification posts.
 *
 * Both outlive their makers, who leave or lose their rights.  So either works
 * while its maker has the rights that it takes, or else the owner of the queue
 * that it serves.  Delivery and diagnose both ask here.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "arguments.h"
#include "catalog/access.h"
#include "catalog/cache.h"
#include "catalog/lookup.h"
#include "catalog/role.h"
#include "post/remote_post.h"
#include "post/standing.h"
#include "post/target.h"
#include "table/table.h"
#include "values.h"

/* The owner of its queue or topic, or of this database if it is in another. */
Oid
subscriber_owner(const text *name)
{
	const List *exits;

	if (target_is_remote(&(Post){.service = name, .may_be_parked = true}, &exits))
		return database_owner();
	return relation_owner(
		((const Service *) catalog_require(TABLE_SERVICE, text_to_cstring(name)))->queue);
}

static bool
may_subscribe(Oid topic, const text *service, Oid role)
{
	return role_exists(role) && relation_permits(topic, role, ACL_SELECT) &&
		   may_post(service, role);
}

/* Invalid if it delivers nothing.  The topic is given by its relation. */
Oid
subscription_role(Oid topic, const text *service, Oid maker)
{
	if (may_subscribe(topic, service, maker))
		return maker;

	Oid owner = subscriber_owner(service);

	return may_subscribe(topic, service, owner) ? owner : InvalidOid;
}

/* Invalid if it delivers nothing. */
Oid
notification_role(Oid watched_queue, const char *recipient, Oid maker)
{
	const Service *service = catalog_by_name(TABLE_SERVICE, recipient);
	Oid roles[] = {maker, relation_owner(watched_queue)};

	if (service == NULL || !list_has_string(service->contracts, NOTIFICATION_CONTRACT))
		return InvalidOid;
	for (int i = 0; i < lengthof(roles); i++)
		if (role_exists(roles[i]) && may_post(service->named.name_text, roles[i]))
			return roles[i];
	return InvalidOid;
}

/* These three read no subscription or notification, so they tell nothing of those. */
PG_FUNCTION_INFO_V1(broker_subscriber_owner);
Datum
broker_subscriber_owner(PG_FUNCTION_ARGS)
{
	broker_enter(false);
	PG_RETURN_OID(subscriber_owner(PG_GETARG_TEXT_PP(0)));
}

PG_FUNCTION_INFO_V1(broker_subscription_works);
Datum
broker_subscription_works(PG_FUNCTION_ARGS)
{
	broker_enter(false);
	PG_RETURN_BOOL(
		OidIsValid(subscription_role(PG_GETARG_OID(0), PG_GETARG_TEXT_PP(1), PG_GETARG_OID(2))));
}

PG_FUNCTION_INFO_V1(broker_notification_works);
Datum
broker_notification_works(PG_FUNCTION_ARGS)
{
	broker_enter(false);
	PG_RETURN_BOOL(
		OidIsValid(notification_role(PG_GETARG_OID(0), REQUIRED_STRING(1), PG_GETARG_OID(2))));
}
