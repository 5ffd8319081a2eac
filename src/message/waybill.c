/*
 * waybill.c
 *	  The columns that only the outbox has.
 */
#include "postgres.h"

#include "message/ids.h"
#include "message/row.h"
#include "message/stream.h"
#include "message/waybill.h"

/* A key's posts all travel at one priority, which keeps them in order. */
void
waybill_write(const Envelope *envelope, pg_uuid_t *channel, Row *row)
{
	const Waybill *waybill = envelope->waybill;

	if (waybill->address != NULL)
		*channel = channel_of(waybill->address,
							  envelope->key ? DEFAULT_PRIORITY : LANE_PRIORITY(envelope->lane));
	row_set_pointer(row, ROW_CHANNEL, waybill->address ? channel : NULL);
	row_set_pointer(row, ROW_ADDRESS, waybill->address);
	row_set_pointer(row, ROW_TO_SERVICE, waybill->to_service);
	row_set_pointer(row, ROW_FROM_SERVICE, waybill->from_service);
	row_set_pointer(row, ROW_TO_BROKER, id_or_null(&waybill->to_broker));
	row_set_pointer(row, ROW_FROM_BROKER, id_or_null(&waybill->from_broker));
	row_set(row, ROW_DELIVER_AT, TimestampTzGetDatum(waybill->deliver_at),
			waybill->deliver_at != 0);
	row_set(row, ROW_HOPS, Int16GetDatum(waybill->hops), true);
	row_set(row, ROW_PRIORITY_BY_RULE, BoolGetDatum(waybill->priority_by_rule), true);
	row_set(row, ROW_SENDER, ObjectIdGetDatum(waybill->sender), OidIsValid(waybill->sender));
	row_set(row, ROW_IS_AUTHORIZED, BoolGetDatum(waybill->is_authorized), true);
	row_set_pointer(row, ROW_REASON, waybill->reason);
}

static text *
text_column(const Cursor *row, int column)
{
	return row->nulls[column] ? NULL : DatumGetTextPCopy(row->values[column]);
}

static pg_uuid_t
id_column(const Cursor *row, int column)
{
	return row->nulls[column] ? (pg_uuid_t){{0}} : *DatumGetUUIDP(row->values[column]);
}

Waybill *
waybill_read(const Cursor *row)
{
	Waybill *waybill = palloc(sizeof(Waybill));

	*waybill = (Waybill){
		.address = text_column(row, ROW_ADDRESS),
		.to_service = text_column(row, ROW_TO_SERVICE),
		.from_service = text_column(row, ROW_FROM_SERVICE),
		.sender = row->nulls[ROW_SENDER] ? InvalidOid : DatumGetObjectId(row->values[ROW_SENDER]),
		.reason = text_column(row, ROW_REASON),
		.to_broker = id_column(row, ROW_TO_BROKER),
		.from_broker = id_column(row, ROW_FROM_BROKER),
		.deliver_at = ROW_TIME_OF(row, ROW_DELIVER_AT),
		.hops = DatumGetInt16(row->values[ROW_HOPS]),
		.priority_by_rule = DatumGetBool(row->values[ROW_PRIORITY_BY_RULE]),
		.is_authorized = DatumGetBool(row->values[ROW_IS_AUTHORIZED])};
	return waybill;
}
