/*
 * route.c
 *	  Routes (RTE-1, RTE-2).
 *
 * AutoCreatedLocal is a flag of the instance until someone changes it: a seeded
 * row would come back, or collide, when a dump is restored.
 */
#include "postgres.h"

#include "arguments.h"
#include "ddl/ddl.h"
#include "messaging/dialog.h"
#include "store/agenda.h"

static void
check_route_right(const Row *row)
{
	check_database_owner("change routes");
}

static void
prepare_route(Row *row, const Row *old)
{
	const char *address = OPTION_STRING(row, ROUTE_ADDRESS);

	if (pg_strcasecmp(address, "LOCAL") != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a route's address must be LOCAL, not \"%s\"", address));
	row->values[ROUTE_ADDRESS] = CStringGetTextDatum("LOCAL");
	if (!row->nulls[ROUTE_SERVICE])
		check_name_length("service", OPTION_STRING(row, ROUTE_SERVICE), MAX_FAR_NAME_CHARACTERS);
	else if (!row->nulls[ROUTE_BROKER_INSTANCE])
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("a route that names a broker instance must name a service"));

	/* A lifetime that is given again, though equal, is another datum, and starts again. */
	if (row->nulls[ROUTE_LIFETIME])
		row->nulls[ROUTE_EXPIRES_AT] = true;
	else if (old == NULL || old->values[ROUTE_LIFETIME] != row->values[ROUTE_LIFETIME])
	{
		int64 lifetime = interval_positive(row->values[ROUTE_LIFETIME], "lifetime", false);

		row_set(row, ROUTE_EXPIRES_AT, TimestampTzGetDatum(GetCurrentTimestamp() + lifetime), true);
	}
}

static void
after_route_write(const Row *row, const Row *old)
{
	transmission_retry(false);
}

static void
before_route_drop(const Row *row, bool cascade)
{
	/* It may have hidden another. */
	agenda_at_commit(CHORE_TRANSMISSION, 0);
}

static const Kind route_kind = {.table = TABLE_ROUTE,
								.create_function = "create_route",
								.options = 4,
								.check_right = check_route_right,
								.prepare = prepare_route,
								.after_write = after_route_write,
								.before_drop = before_route_drop};

static void
store_default_route_if_named(FunctionCallInfo fcinfo)
{
	Row row;

	broker_enter(true);
	if (strcmp(REQUIRED_STRING(0), DEFAULT_ROUTE_NAME) != 0 ||
		!catalog_instance()->has_default_route)
		return;
	check_route_right(NULL);
	instance_forget_default_route();
	memset(row.nulls, true, sizeof(row.nulls));
	row_set(&row, DEF_NAME, PG_GETARG_DATUM(0), true);
	row_set(&row, ROUTE_ADDRESS, CStringGetTextDatum("LOCAL"), true);
	object_insert(&route_kind, &row);
}

#define ROUTE_FUNCTION(action) \
	static void route_##action(const Kind *kind, FunctionCallInfo fcinfo) \
	{ \
		store_default_route_if_named(fcinfo); \
		object_##action(kind, fcinfo); \
	} \
	DDL_FUNCTION(action##_route, route_##action, route_kind)

ROUTE_FUNCTION(create);
ROUTE_FUNCTION(alter);
ROUTE_FUNCTION(drop);
