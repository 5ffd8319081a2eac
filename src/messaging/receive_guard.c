/*
 * receive_guard.c
 *	  Refusing a WHERE or LIMIT that could drop messages once they are received.
 *
 * The planner asks a function's support function how many rows it returns.  By
 * then it knows which conditions apply to those rows, and it costs other
 * queries nothing.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"

#include "errors.h"
#include "fmgr.h"

#define TOP_ARGUMENT 1

static const RelOptInfo *
find_relation(const PlannerInfo *root, const Node *call)
{
	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		const RangeTblEntry *entry = root->simple_rte_array[i];
		ListCell *cell;

		if (root->simple_rel_array[i] == NULL || entry->rtekind != RTE_FUNCTION)
			continue;
		foreach (cell, entry->functions)
			if (lfirst_node(RangeTblFunction, cell)->funcexpr == call)
				return root->simple_rel_array[i];
	}
	return NULL;
}

/* A condition that ignores the row is tested once, before the function runs. */
static bool
has_condition(const RelOptInfo *relation)
{
	ListCell *cell;

	foreach (cell, relation->baserestrictinfo)
		if (!lfirst_node(RestrictInfo, cell)->pseudoconstant)
			return true;
	return false;
}

/* An ordinary join is let through: that is how messages are applied to a table. */
static bool
is_filtered(const PlannerInfo *root, const RelOptInfo *relation)
{
	ListCell *cell;

	/* What IN and EXISTS have become */
	foreach (cell, root->join_info_list)
	{
		const SpecialJoinInfo *join = lfirst(cell);

		if ((join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI) &&
			bms_is_member((int) relation->relid, join->min_lefthand))
			return true;
	}

	/* A function of the message in FROM, such as as_json, with a condition on its result */
	for (int i = -1; (i = bms_next_member(relation->lateral_referencers, i)) >= 0;)
		if (root->simple_rel_array[i]->rtekind == RTE_FUNCTION && root->join_info_list == NIL &&
			has_condition(root->simple_rel_array[i]))
			return true;
	return has_condition(relation);
}

/* False for anything but a constant.  Null reads as if_null. */
static bool
constant_value(const Node *node, int64 if_null, int64 *value)
{
	const Const *constant = (const Const *) node;

	if (!IsA(node, Const))
		return false;
	*value = constant->constisnull			  ? if_null
			 : constant->consttype == INT8OID ? DatumGetInt64(constant->constvalue)
											  : DatumGetInt32(constant->constvalue);
	return true;
}

static bool
is_cut_short(const Query *query, Node *top)
{
	int64 offset = 0;
	int64 limit = PG_INT64_MAX;
	int64 most = PG_INT64_MAX;

	/* The limit then counts something else. */
	if (query->hasAggs || query->groupClause != NIL)
		return false;
	if (query->limitOffset != NULL &&
		(!constant_value(query->limitOffset, 0, &offset) || offset > 0))
		return true;
	if (query->limitCount == NULL)
		return false;
	constant_value(top, PG_INT64_MAX, &most);
	if (constant_value(query->limitCount, PG_INT64_MAX, &limit))
		return limit < most;
	return contain_volatile_functions(top) ||
		   !equal(strip_implicit_coercions(query->limitCount), strip_implicit_coercions(top));
}

PG_FUNCTION_INFO_V1(broker_receive_support);
Datum
broker_receive_support(PG_FUNCTION_ARGS)
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestRows) || request->root == NULL || request->node == NULL ||
		!IsA(request->node, FuncExpr))
		PG_RETURN_POINTER(NULL);

	const RelOptInfo *relation = find_relation(request->root, request->node);
	Node *top = list_nth(((FuncExpr *) request->node)->args, TOP_ARGUMENT);
	bool filtered = relation != NULL && is_filtered(request->root, relation);

	if (filtered || is_cut_short(request->root->parse, top))
		ereport(
			ERROR, errcode(ERRCODE_BROKER_RECEIVE_FILTERED),
			errmsg("cannot apply %s to received messages", filtered ? "WHERE" : "LIMIT or OFFSET"),
			errdetail("The rows that it dropped would have left the queue all the same."),
			errhint("Use the arguments top, conversation and conversation_group."));
	PG_RETURN_POINTER(NULL);
}
