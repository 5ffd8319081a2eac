/*
 * receive_guard.c
 *	  Refusing a WHERE, join or LIMIT that could drop messages once they are received.
 *
 * The planner asks a function's support function how many rows it returns.  By
 * then it has flattened the query around the call, and it costs other queries
 * nothing.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"

#include "errors.h"

#define TOP_ARGUMENT 1

/* What could drop a row.  Of several, the last is reported. */
typedef enum Loss
{
	LOSS_NONE,
	LOSS_BY_LIMIT,
	LOSS_BY_WHERE,
	LOSS_BY_JOIN
} Loss;

/* For a branch of UNION ALL, the whole of it. */
static const RelOptInfo *
find_relation(const PlannerInfo *root, const Node *call)
{
	for (int i = 1; i < root->simple_rel_array_size; i++)
	{
		const RangeTblEntry *entry = root->simple_rte_array[i];
		const RelOptInfo *relation = root->simple_rel_array[i];
		ListCell *cell;

		if (relation == NULL || entry->rtekind != RTE_FUNCTION)
			continue;
		foreach (cell, entry->functions)
			if (lfirst_node(RangeTblFunction, cell)->funcexpr == call)
				return relation->top_parent_relids ? root->simple_rel_array[bms_singleton_member(
														 relation->top_parent_relids)]
												   : relation;
	}
	return NULL;
}

/* Harmless are those that are tested before the call: once, or on a table that feeds it. */
static bool
conditions_drop(PlannerInfo *root, const RelOptInfo *receive, Node *conditions)
{
	ListCell *cell;

	foreach (cell, (List *) conditions)
	{
		Relids read = pull_varnos(root, lfirst(cell));

		if (bms_is_empty(read)
				? contain_volatile_functions(lfirst(cell))
				: bms_num_members(read) > 1 || !bms_is_subset(read, receive->lateral_relids))
			return true;
	}
	return false;
}

static bool
query_has_one_row(const Query *query)
{
	bool is_one = query->hasAggs
					  ? query->groupClause == NIL
					  : query->jointree->fromlist == NIL && query->jointree->quals == NULL;

	return is_one && query->setOperations == NULL && query->havingQual == NULL &&
		   query->limitCount == NULL && query->limitOffset == NULL && !query->hasTargetSRFs;
}

/*
 * Whether a cross join with another item of FROM could drop a message.  If one
 * that feeds the call is empty, nothing is received.  A function of the message,
 * such as XMLTABLE, has seen it, though it may find no rows in it.
 */
static bool
may_be_empty(const PlannerInfo *root, const RelOptInfo *receive, int item)
{
	const RangeTblEntry *entry = root->simple_rte_array[item];
	bool reads_message = bms_is_member(item, receive->lateral_referencers);

	if (item == receive->relid || bms_is_member(item, receive->lateral_relids))
		return false;
	switch (entry->rtekind)
	{
		case RTE_RESULT:
		case RTE_VALUES:
			return false;
		case RTE_FUNCTION:
			return !reads_message &&
				   expression_returns_set(
					   linitial_node(RangeTblFunction, entry->functions)->funcexpr);
		case RTE_TABLEFUNC:
			return !reads_message;
		case RTE_SUBQUERY:
			return !query_has_one_row(entry->subquery);
		default:
			return true;
	}
}

static List *
items_of(Node *from)
{
	if (IsA(from, JoinExpr))
		return list_make2(((JoinExpr *) from)->larg, ((JoinExpr *) from)->rarg);
	return IsA(from, FromExpr) ? ((FromExpr *) from)->fromlist : NIL;
}

static bool
contains(Node *from, const RelOptInfo *receive)
{
	List *items = items_of(from);
	ListCell *cell;

	foreach (cell, items)
		if (contains(lfirst(cell), receive))
			return true;
	return IsA(from, RangeTblRef) && ((RangeTblRef *) from)->rtindex == receive->relid;
}

/* The planner has made RIGHT joins into LEFT ones, and IN and EXISTS into joins. */
static Loss
loss_in(PlannerInfo *root, const RelOptInfo *receive, Node *from)
{
	if (IsA(from, RangeTblRef))
		return may_be_empty(root, receive, ((RangeTblRef *) from)->rtindex) ? LOSS_BY_JOIN
																			: LOSS_NONE;

	const JoinExpr *join = IsA(from, JoinExpr) ? (JoinExpr *) from : NULL;
	JoinType type = join ? join->jointype : JOIN_INNER;

	if (type == JOIN_SEMI || type == JOIN_ANTI)
		return LOSS_BY_WHERE;
	if (type != JOIN_INNER && !contains(join->rarg, receive))
		return loss_in(root, receive, join->larg);
	if (type == JOIN_FULL)
		return loss_in(root, receive, join->rarg);

	List *items = items_of(from);
	Loss loss = LOSS_NONE;
	ListCell *cell;

	if (conditions_drop(root, receive, join ? join->quals : ((FromExpr *) from)->quals))
		loss = join ? LOSS_BY_JOIN : LOSS_BY_WHERE;
	foreach (cell, items)
	{
		Loss within = loss_in(root, receive, lfirst(cell));

		loss = Max(loss, within);
	}
	return loss;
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
	static const char *const clauses[] = {[LOSS_BY_LIMIT] = "LIMIT or OFFSET",
										  [LOSS_BY_WHERE] = "WHERE",
										  [LOSS_BY_JOIN] = "this join"};
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestRows) || request->root == NULL || request->node == NULL ||
		!IsA(request->node, FuncExpr))
		PG_RETURN_POINTER(NULL);

	PlannerInfo *root = request->root;
	const RelOptInfo *receive = find_relation(root, request->node);
	Loss loss = receive ? loss_in(root, receive, (Node *) root->parse->jointree) : LOSS_NONE;

	if (loss == LOSS_NONE &&
		is_cut_short(root->parse, list_nth(((FuncExpr *) request->node)->args, TOP_ARGUMENT)))
		loss = LOSS_BY_LIMIT;
	if (loss != LOSS_NONE)
		ereport(ERROR, errcode(ERRCODE_BROKER_RECEIVE_FILTERED),
				errmsg("cannot apply %s to received messages", clauses[loss]),
				errdetail("The rows that it dropped would have left the queue all the same."),
				errhint(loss == LOSS_BY_JOIN
							? "Use a LEFT JOIN, or receive in a WITH query and join to that."
							: "Use the arguments top, conversation and conversation_group."));
	PG_RETURN_POINTER(NULL);
}
