/*
 * settings.c
 *	  The fixed display settings under which values become text in a message.
 *
 * A reader has other settings than the sender, and could take 04/03 for April.
 * The variables are swapped directly, since set_config_option would cost more
 * than the rest of a post.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"
#include "utils/typcache.h"

#include "body/settings.h"

#if PG_VERSION_NUM >= 160000
#include "utils/guc_hooks.h"
#endif

#include "body/body.h"

typedef struct Settings
{
	int date_style;
	int interval_style;
	int extra_float_digits;
	int bytea_output;
	bool quote_all_identifiers;
	pg_tz *time_zone;
	const char *monetary;
} Settings;

/* Returns the settings that were in force. */
static Settings
settings_swap(Settings wanted)
{
	Settings before = {DateStyle,	   IntervalStyle,		  extra_float_digits,
					   bytea_output,   quote_all_identifiers, session_timezone,
					   locale_monetary};

	DateStyle = wanted.date_style;
	IntervalStyle = wanted.interval_style;
	extra_float_digits = wanted.extra_float_digits;
	bytea_output = wanted.bytea_output;
	quote_all_identifiers = wanted.quote_all_identifiers;
	session_timezone = wanted.time_zone;
	if (strcmp(locale_monetary, wanted.monetary) != 0)
	{
		locale_monetary = unconstify(char *, wanted.monetary);
		assign_locale_monetary(locale_monetary, NULL);
	}
	return before;
}

static bool
row_names_objects(Oid type, int32 modifier)
{
	TupleDesc columns = lookup_rowtype_tupdesc(type, modifier);
	bool names_objects = false;

	for (int i = 0; i < columns->natts && !names_objects; i++)
		names_objects = !TupleDescAttr(columns, i)->attisdropped &&
						type_names_objects(TupleDescAttr(columns, i)->atttypid,
										   TupleDescAttr(columns, i)->atttypmod);
	ReleaseTupleDesc(columns);
	return names_objects;
}

/* Whether a value may have a regclass or the like in it, whose text follows search_path. */
bool
type_names_objects(Oid type, int32 modifier)
{
	check_stack_depth();
	switch (type)
	{
		case REGCLASSOID:
		case REGCOLLATIONOID:
		case REGCONFIGOID:
		case REGDICTIONARYOID:
		case REGOPERATOROID:
		case REGOPEROID:
		case REGPROCEDUREOID:
		case REGPROCOID:
		case REGTYPEOID:
			return true;
		case RECORDOID:
			return modifier < 0 || row_names_objects(type, modifier);
	}
	switch (get_typtype(type))
	{
		case TYPTYPE_COMPOSITE:
			return row_names_objects(type, -1);
		case TYPTYPE_DOMAIN:
			return type_names_objects(getBaseType(type), -1);
		case TYPTYPE_RANGE:
			return type_names_objects(get_range_subtype(type), -1);
		case TYPTYPE_MULTIRANGE:
			return type_names_objects(get_multirange_range(type), -1);
	}
	return OidIsValid(get_element_type(type)) && type_names_objects(get_element_type(type), -1);
}

/* It has no variable that could be swapped. */
static void
with_empty_search_path(void (*action)(void *argument), void *argument)
{
	int level = NewGUCNestLevel();

	set_config_option("search_path", "pg_catalog, pg_temp", PGC_USERSET, PGC_S_SESSION,
					  GUC_ACTION_SAVE, true, 0, false);
	action(argument);
	AtEOXact_GUC(true, level);
}

/* lc_monetary says what a stored amount means, so it is the session's default and not "C". */
void
with_fixed_settings(bool names_objects, void (*action)(void *argument), void *argument)
{
	static pg_tz *utc;

	if (utc == NULL)
		utc = pg_tzset("UTC0");

	Settings own = settings_swap((Settings){USE_ISO_DATES, INTSTYLE_POSTGRES, 1, BYTEA_OUTPUT_HEX,
											false, utc, GetConfigOptionResetString("lc_monetary")});

	PG_TRY();
	{
		if (names_objects)
			with_empty_search_path(action, argument);
		else
			action(argument);
	}
	PG_FINALLY();
	{
		settings_swap(own);
	}
	PG_END_TRY();
}
