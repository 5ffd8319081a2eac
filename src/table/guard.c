/*
 * guard.c
 *	  Refusing SQL's writes to broker's tables.
 *
 * Whoever can change a row of them can choose the role that a routine runs as, or
 * forge any message.  A restore must be able to, and is a superuser's.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/rel.h"

PG_FUNCTION_INFO_V1(broker_refuse_write);
Datum
broker_refuse_write(PG_FUNCTION_ARGS)
{
	const TriggerData *data = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("broker.refuse_write can be called only as a trigger"));
	if (TRIGGER_FIRED_BY_TRUNCATE(data->tg_event))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot truncate table \"broker.%s\"",
					   RelationGetRelationName(data->tg_relation)),
				errhint("Leave out the schema \"broker\", and empty queues with broker.purge."));
	if (!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot change table \"broker.%s\" with SQL",
					   RelationGetRelationName(data->tg_relation)),
				errhint("Use broker's functions."));
	return PointerGetDatum(NULL);
}
