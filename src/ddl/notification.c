/*
 * notification.c
 *	  Defining event notifications (ACT-9, ACT-10).
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "catalog/access.h"
#include "catalog/definitions.h"
#include "catalog/lookup.h"
#include "catalog/queue.h"
#include "ddl/notification.h"
#include "ddl/object.h"
#include "ddl/owner.h"
#include "ddl/reference.h"
#include "errors.h"
#include "store/touch.h"
#include "values.h"

static void
check_notification_right(const Row *row)
{
	if (row == NULL)
		check_may_create();
	else
		relation_check_owner("queue", DatumGetObjectId(row->values[NOTIFICATION_QUEUE]));
}

static void
check_recipient(const char *name)
{
	object_refer(TABLE_SERVICE, name);

	const Service *service = catalog_require(TABLE_SERVICE, name);

	queue_check_privilege(queue_require(service->queue), GetUserId(), ACL_INSERT);
	if (!list_has_string(service->contracts, NOTIFICATION_CONTRACT))
		ereport(
			ERROR, errcode(ERRCODE_BROKER_TYPE_NOT_IN_CONTRACT),
			errmsg("service \"%s\" does not accept contract \"%s\"", name, NOTIFICATION_CONTRACT));
}

static void
prepare_notification(Row *row, const Row *old)
{
	const Queue *queue = object_refer_to_queue(DatumGetObjectId(row->values[NOTIFICATION_QUEUE]));
	QueueEvent event = option_choice(row, NOTIFICATION_EVENT, queue_event_names, "event");
	const char *channel = OPTION_STRING(row, NOTIFICATION_CHANNEL);

	if (row->nulls[NOTIFICATION_SERVICE] == (channel == NULL))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("give one of \"service\" and \"channel\""));
	if (channel == NULL)
		check_recipient(OPTION_STRING(row, NOTIFICATION_SERVICE));
	else if (channel[0] == '\0' || strlen(channel) >= NAMEDATALEN)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("a channel's name must have 1 to %d bytes", NAMEDATALEN - 1));
	if (event == EVENT_QUEUE_ACTIVATION && queue->activation != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("queue \"%s\" starts its own readers, so it cannot ask for outside ones",
					   queue_name(queue)));
}

static void
redefine_queue(const Row *row)
{
	Oid storage = queue_require(DatumGetObjectId(row->values[NOTIFICATION_QUEUE]))->storage;

	if (OidIsValid(storage))
		transaction_touch(storage)->redefined = true;
}

static void
after_notification_write(const Row *row, const Row *old)
{
	redefine_queue(row);
}

static void
before_notification_drop(const Row *row, bool cascade)
{
	redefine_queue(row);
}

const Kind notification_kind = {.table = TABLE_NOTIFICATION,
								.options = 4,
								.check_right = check_notification_right,
								.prepare = prepare_notification,
								.after_write = after_notification_write,
								.before_drop = before_notification_drop};

DDL_FUNCTION(create_event_notification, object_create, notification_kind);
DDL_FUNCTION(drop_event_notification, object_drop, notification_kind);
