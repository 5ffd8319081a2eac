/*
 * notify.c
 *	  Event notifications (ACT-9, PSN-1).  Only the keeper raises them.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "commands/async.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/xml.h"

#include "body/encoding.h"
#include "catalog/cache.h"
#include "catalog/definitions.h"
#include "catalog/queue.h"
#include "post/notify.h"
#include "post/post.h"
#include "post/standing.h"

static const char *
schema_of(const Queue *queue)
{
	return get_namespace_name(get_rel_namespace(queue->relation));
}

static void
notify_channel(const Notification *notification, const Queue *queue)
{
	const char *const members[][2] = {{"event", queue_event_names[notification->event]},
									  {"database", get_database_name(MyDatabaseId)},
									  {"schema", schema_of(queue)},
									  {"queue", queue_name(queue)}};
	StringInfoData json;

	initStringInfo(&json);
	for (int i = 0; i < lengthof(members); i++)
	{
		appendStringInfo(&json, "%s\"%s\": ", i == 0 ? "{" : ", ", members[i][0]);
		escape_json(&json, members[i][1]);
	}
	appendStringInfoChar(&json, '}');
	Async_Notify(notification->channel, json.data);
}

/* ACT-10: a service that cannot take it costs the event, and nothing else. */
static void
notify_service(const Notification *notification, const Queue *queue)
{
	Oid role = notification_role(queue->relation, notification->service, notification->owner);
	int utc = 0;

	if (!OidIsValid(role))
	{
		ereport(WARNING, errmsg("event notification \"%s\" cannot post to service \"%s\"",
								notification->name, notification->service));
		return;
	}

	char *xml = psprintf(
		"<EVENT_INSTANCE><EventType>%s</EventType><PostTime>%s</PostTime>"
		"<DatabaseName>%s</DatabaseName><SchemaName>%s</SchemaName><ObjectName>%s</ObjectName>"
		"<ObjectType>QUEUE</ObjectType></EVENT_INSTANCE>",
		notification->event == EVENT_QUEUE_ACTIVATION ? "QUEUE_ACTIVATION"
													  : "BROKER_QUEUE_DISABLED",
		JsonEncodeDateTime(NULL, TimestampTzGetDatum(GetCurrentTimestamp()), TIMESTAMPTZOID, &utc),
		escape_xml(get_database_name(MyDatabaseId)), escape_xml(schema_of(queue)),
		escape_xml(queue_name(queue)));
	Body body = body_from_text(xml, (int) strlen(xml));
	Post post = {.service = cstring_to_text(notification->service),
				 .type = cstring_to_text(NOTIFICATION_TYPE),
				 .role = role,
				 .priority = PRIORITY_BY_RULE};

	post_one(&post, body, &(PostId){0});
}

void
notify_event(const Queue *queue, QueueEvent event)
{
	const List *notifications = catalog_all(TABLE_NOTIFICATION);
	ListCell *cell;

	foreach (cell, notifications)
	{
		const Notification *notification = lfirst(cell);

		if (notification->queue != queue->relation || notification->event != event)
			continue;
		if (notification->channel != NULL)
			notify_channel(notification, queue);
		else
			notify_service(notification, queue);
	}
}
