/*
 * scalar.c
 *	  CAST and +, as in SQL Server, except that a string's bytes are UTF-8.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/uuid.h"

#include "body/encoding.h"
#include "body/functions.h"
#include "tsql/report.h"
#include "tsql/scalar.h"

const char *const scalar_nouns[] = {"NULL", "an integer", "a string", "a binary value",
									"a uniqueidentifier"};

static pg_noreturn void
cannot_convert(Run *run, Position at, Scalar value, ScalarKind to)
{
	script_error(run->script, at, ERRCODE_CANNOT_COERCE,
				 psprintf("cannot convert %s to %s", scalar_nouns[value.kind], scalar_nouns[to]),
				 NULL);
}

static pg_noreturn void
out_of_range(Run *run, Position at)
{
	script_error(run->script, at, ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, "integer is out of range",
				 NULL);
}

static Scalar
string_scalar(const char *string)
{
	return (Scalar){SCALAR_STRING, (int) strlen(string), .data = string};
}

/* Between a UUID's bytes and SQL Server's, whose first three fields are little-endian */
static char *
swap_uuid(const char *bytes)
{
	static const int order[UUID_LEN] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
	char *swapped = palloc(UUID_LEN);

	for (int i = 0; i < UUID_LEN; i++)
		swapped[i] = bytes[order[i]];
	return swapped;
}

static Scalar
to_integer(Run *run, Position at, Scalar value, DataType type)
{
	int64 integer = value.integer;

	if (value.kind == SCALAR_UUID)
		cannot_convert(run, at, value, SCALAR_INTEGER);
	if (value.kind == SCALAR_STRING)
		integer = DatumGetInt64(DirectFunctionCall1(int8in, CStringGetDatum(value.data)));
	if (value.kind == SCALAR_BINARY)
	{
		uint64 bits = 0;

		for (int i = Max(value.length - type.length, 0); i < value.length; i++)
			bits = bits << BITS_PER_BYTE | (uint8) value.data[i];
		integer = type.length == 4 ? (int32) bits : type.length == 2 ? (int16) bits : (int64) bits;
	}
	if (type.kind == DATA_BIT)
		integer = integer != 0;
	if ((type.length == 1 && integer != (uint8) integer) ||
		(type.length == 2 && integer != (int16) integer) ||
		(type.length == 4 && integer != (int32) integer))
		out_of_range(run, at);
	return (Scalar){SCALAR_INTEGER, type.length, .integer = integer};
}

static Scalar
to_string(Scalar value, DataType type)
{
	if (value.kind == SCALAR_INTEGER)
		return string_scalar(psprintf(INT64_FORMAT, value.integer));
	if (value.kind == SCALAR_UUID)
	{
		char *text = DatumGetCString(DirectFunctionCall1(uuid_out, PointerGetDatum(value.data)));

		for (char *digit = text; *digit != '\0'; digit++)
			*digit = (char) pg_ascii_toupper(*digit);
		return string_scalar(text);
	}
	if (value.kind == SCALAR_STRING)
		return value;

	Datum bytes = PointerGetDatum(cstring_to_text_with_len(value.data, value.length));

	if (type.kind == DATA_XML && value.length > 0)
		return scalar_from_datum(DirectFunctionCall1(broker_as_xml, bytes), false, TEXTOID);
	return scalar_from_datum(
		DirectFunctionCall2(broker_as_text, bytes, CStringGetTextDatum("UTF-8")), false, TEXTOID);
}

/* An integer is padded or cut on the left. */
static Scalar
to_binary(Scalar value, DataType type)
{
	if (value.kind == SCALAR_STRING)
	{
		Body utf8 = body_from_text(value.data, value.length);

		return (Scalar){SCALAR_BINARY, utf8.length, .data = utf8.data};
	}
	if (value.kind == SCALAR_UUID)
		return (Scalar){SCALAR_BINARY, UUID_LEN, .data = swap_uuid(value.data)};
	if (value.kind == SCALAR_BINARY)
		return value;

	int length = type.is_padded ? type.length : Min(type.length, value.length);
	char *bytes = palloc0(length);

	for (int i = 0; i < Min(length, value.length); i++)
		bytes[length - 1 - i] = (char) ((uint64) value.integer >> (BITS_PER_BYTE * i));
	return (Scalar){SCALAR_BINARY, length, .data = bytes};
}

static Scalar
to_uuid(Run *run, Position at, Scalar value)
{
	if (value.kind == SCALAR_UUID)
		return value;
	if (value.kind == SCALAR_STRING)
		return scalar_from_datum(DirectFunctionCall1(uuid_in, CStringGetDatum(value.data)), false,
								 UUIDOID);
	if (value.kind != SCALAR_BINARY || value.length != UUID_LEN)
		cannot_convert(run, at, value, SCALAR_UUID);
	return (Scalar){SCALAR_UUID, UUID_LEN, .data = swap_uuid(value.data)};
}

/* Cuts without a word, as SQL Server does, or pads. */
static Scalar
fit(Scalar value, DataType type)
{
	if (value.length <= type.length && !type.is_padded)
		return value;

	bool is_string = value.kind == SCALAR_STRING;
	int kept = is_string ? pg_mbcharcliplen(value.data, value.length, type.length)
						 : Min(value.length, type.length);
	int units = is_string ? pg_mbstrlen_with_len(value.data, kept) : kept;
	int padding = type.is_padded ? type.length - units : 0;
	char *data = palloc0(kept + padding + 1);

	memcpy(data, value.data, kept);
	memset(data + kept, is_string ? ' ' : 0, padding);
	return (Scalar){value.kind, kept + padding, .data = data};
}

Scalar
scalar_cast(Run *run, Position at, Scalar value, DataType type)
{
	if (value.kind == SCALAR_NULL)
		return value;
	switch (type.kind)
	{
		case DATA_BIT:
		case DATA_INTEGER:
			return to_integer(run, at, value, type);
		case DATA_STRING:
		case DATA_XML:
			return fit(to_string(value, type), type);
		case DATA_BINARY:
			return fit(to_binary(value, type), type);
		case DATA_UUID:
			return to_uuid(run, at, value);
		case DATA_OTHER:
			break;
	}
	script_error(run->script, at, ERRCODE_DATATYPE_MISMATCH,
				 "variable has a type that cannot hold the result", NULL);
}

Scalar
scalar_add_integers(Run *run, Position at, Scalar left, Scalar right)
{
	int width = Max(left.kind == SCALAR_INTEGER ? left.length : 0,
					right.kind == SCALAR_INTEGER ? right.length : 0);
	DataType type = {DATA_INTEGER, Max(width, (int) sizeof(int32))};
	Scalar sum = to_integer(run, at, left, type);

	if (pg_add_s64_overflow(sum.integer, to_integer(run, at, right, type).integer, &sum.integer))
		out_of_range(run, at);
	return to_integer(run, at, sum, type);
}

/* In UTC, whatever the session's DateStyle and TimeZone: a script may send it on. */
static char *
time_to_iso(TimestampTz time)
{
	char *result = palloc(MAXDATELEN + 1);
	struct pg_tm fields;
	fsec_t fraction;

	if (timestamp2tm(time, NULL, &fields, &fraction, NULL, NULL) != 0)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("timestamp out of range"));
	fields.tm_isdst = 0; /* or the zone is left out, as unknown */
	EncodeDateTime(&fields, fraction, true, 0, NULL, USE_ISO_DATES, result);
	return result;
}

/* For the types that broker's functions return.  It may point into the datum. */
Scalar
scalar_from_datum(Datum value, bool is_null, Oid type)
{
	if (is_null)
		return (Scalar){SCALAR_NULL};
	switch (type)
	{
		case INT2OID:
			return (Scalar){SCALAR_INTEGER, 1, .integer = DatumGetInt16(value)};
		case INT8OID:
			return (Scalar){SCALAR_INTEGER, sizeof(int64), .integer = DatumGetInt64(value)};
		case UUIDOID:
			return (Scalar){SCALAR_UUID, UUID_LEN, .data = DatumGetPointer(value)};
		case TEXTOID:
			return string_scalar(TextDatumGetCString(value));
		case TIMESTAMPTZOID:
			return string_scalar(time_to_iso(DatumGetTimestampTz(value)));
		default:
		{
			const bytea *bytes = DatumGetByteaPP(value);

			Assert(type == BYTEAOID);
			return (Scalar){SCALAR_BINARY, VARSIZE_ANY_EXHDR(bytes), .data = VARDATA_ANY(bytes)};
		}
	}
}
