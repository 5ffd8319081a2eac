/*
 * priority.c
 *	  Priority rules (PRI-1).
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "catalog/access.h"
#include "catalog/lookup.h"
#include "catalog/priority.h"
#include "ddl/object.h"
#include "ddl/priority.h"
#include "ddl/reference.h"
#include "table/cursor.h"
#include "values.h"

static void
check_priority_right(const Row *row)
{
	check_database_owner("change priorities");
}

static void
check_unique_criteria(const Row *row)
{
	Cursor cursor;

	cursor_open_table(&cursor, TABLE_PRIORITY, NO_INDEX);
	while (cursor_next(&cursor))
	{
		bool same = true;

		for (int column = DEF_NAME; column <= PRIORITY_REMOTE_SERVICE; column++)
			if (column != PRIORITY_LEVEL)
				same &=
					(column != DEF_NAME) ==
					text_equal(cursor.nulls[column] ? NULL : DatumGetTextPP(cursor.values[column]),
							   row->nulls[column] ? NULL : DatumGetTextPP(row->values[column]));
		if (same)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
					errmsg("priority \"%s\" already has the same contract and services",
						   TextDatumGetCString(cursor.values[DEF_NAME])));
	}
	cursor_close(&cursor);
}

static void
prepare_priority(Row *row, const Row *old)
{
	check_priority(DatumGetInt32(row->values[PRIORITY_LEVEL]));
	object_refer(TABLE_CONTRACT, OPTION_STRING(row, PRIORITY_CONTRACT));
	object_refer(TABLE_SERVICE, OPTION_STRING(row, PRIORITY_LOCAL_SERVICE));
	if (!row->nulls[PRIORITY_REMOTE_SERVICE])
		check_name_length("service", OPTION_STRING(row, PRIORITY_REMOTE_SERVICE),
						  MAX_FAR_NAME_CHARACTERS);
	check_unique_criteria(row);
}

const Kind priority_kind = {.table = TABLE_PRIORITY,
							.create_function = "create_priority",
							.options = 4,
							.check_right = check_priority_right,
							.prepare = prepare_priority};

DDL_FUNCTION(create_priority, object_create, priority_kind);
DDL_FUNCTION(alter_priority, object_alter, priority_kind);
DDL_FUNCTION(drop_priority, object_drop, priority_kind);
