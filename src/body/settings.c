/*
 * settings.c
 *	  The fixed display settings under which values become text in a message.
 *
 * A reader has other settings than the sender, and could take 04/03 for April.
 * The variables are swapped directly, since set_config_option would cost more
 * than the rest of a post.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/guc.h"
#include "utils/pg_locale.h"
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

/* lc_monetary says what a stored amount means, so it is the session's default and not "C". */
void
with_fixed_settings(void (*action)(void *argument), void *argument)
{
	static pg_tz *utc;

	if (utc == NULL)
		utc = pg_tzset("UTC0");

	Settings own = settings_swap((Settings){USE_ISO_DATES, INTSTYLE_POSTGRES, 1, BYTEA_OUTPUT_HEX,
											false, utc, GetConfigOptionResetString("lc_monetary")});

	PG_TRY();
	{
		action(argument);
	}
	PG_FINALLY();
	{
		settings_swap(own);
	}
	PG_END_TRY();
}
