/*
 * filter_path.c
 *	  Whether a filter, or a part of one, looks at the body.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "compat.h"
#include "post/filter_path.h"

static bool path_reads_body(JsonPathItem item, bool at_is_root);

static bool
names_body(JsonPathItem *item)
{
	return strcmp(jspGetString(item, NULL), "body") == 0;
}

static bool
subscripts_read_body(JsonPathItem *item, bool at_is_root)
{
	for (int i = 0; i < item->content.array.nelems; i++)
	{
		JsonPathItem from;
		JsonPathItem to;
		bool is_range = jspGetArraySubscript(item, &from, &to, i);

		if (path_reads_body(from, at_is_root) || (is_range && path_reads_body(to, at_is_root)))
			return true;
	}
	return false;
}

static bool
operands_read_body(JsonPathItem *item, bool at_is_root)
{
	JsonPathItem left;
	JsonPathItem right;

	switch (item->type)
	{
		case jpiAnd:
		case jpiOr:
		case jpiEqual:
		case jpiNotEqual:
		case jpiLess:
		case jpiGreater:
		case jpiLessOrEqual:
		case jpiGreaterOrEqual:
		case jpiAdd:
		case jpiSub:
		case jpiMul:
		case jpiDiv:
		case jpiMod:
		case jpiStartsWith:
			jspGetLeftArg(item, &left);
			jspGetRightArg(item, &right);
			return path_reads_body(left, at_is_root) || path_reads_body(right, at_is_root);
		case jpiNot:
		case jpiIsUnknown:
		case jpiPlus:
		case jpiMinus:
		case jpiExists:
		case jpiFilter:
			jspGetArg(item, &left);
			return path_reads_body(left, at_is_root);
		case jpiLikeRegex:
			jspInitByBuffer(&left, item->base, item->content.like_regex.expr);
			return path_reads_body(left, at_is_root);
		case jpiIndexArray:
			return subscripts_read_body(item, at_is_root);
		default:
			return false;
	}
}

/* From the root, any step but another member's name or a condition may lead to the body. */
static bool
step_reads_body(JsonPathItem *step, bool is_from_root)
{
	if (step->type == jpiVariable || (step->type == jpiKey && is_from_root))
		return names_body(step);
	return is_from_root && step->type != jpiFilter;
}

/* at_is_root: "@" stands for the whole document, as in $ ? (@.tag == "a"). */
static bool
path_reads_body(JsonPathItem item, bool at_is_root)
{
	bool is_at_root = false;

	check_stack_depth();
	for (;;)
	{
		bool is_condition = item.type == jpiFilter;
		JsonPathItem next;

		if (step_reads_body(&item, is_at_root) ||
			operands_read_body(&item, is_condition ? is_at_root : at_is_root))
			return true;
		if (!is_condition)
			is_at_root = item.type == jpiRoot || (item.type == jpiCurrent && at_is_root);
		if (!jspGetNext(&item, &next))
			return false;
		item = next;
	}
}

bool
filter_reads_body(const JsonPathItem *item)
{
	return path_reads_body(*item, false);
}

/* An item refers only forward, and by distances, so the bytes from it on are a path too. */
JsonPath *
filter_part(const JsonPath *filter, const JsonPathItem *item)
{
	Size length = (const char *) filter + VARSIZE(filter) - item->base;
	JsonPath *part = palloc(JSONPATH_HDRSZ + length);

	SET_VARSIZE(part, JSONPATH_HDRSZ + length);
	part->header = filter->header;
	memcpy(part->data, item->base, length);
	return part;
}
