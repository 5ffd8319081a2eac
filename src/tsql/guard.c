/*
 * guard.c
 *	  Recognizing the conditions that ask whether an object exists.
 *
 * A query is a guard only if every one of its conditions is understood.  Leaving
 * one out would turn "if the queue is disabled" into "if there is a queue".
 */
#include "postgres.h"

#include "tsql/build.h"
#include "tsql/guard.h"
#include "tsql/lexer.h"
#include "tsql/terms.h"

const char *const guard_views[GUARD_VIEWS] = {"service_message_types",
											  "service_contracts",
											  "services",
											  "routes",
											  "conversation_priorities",
											  "xml_schema_collections",
											  "event_notifications",
											  "service_queues",
											  "objects",
											  "databases"};

static const struct
{
	const char *code;
	int finds;
} object_types[] = {
	{"SQ", FINDS_QUEUE},   {"SERVICE_QUEUE", FINDS_QUEUE}, {"U", FINDS_TABLE},
	{"V", FINDS_VIEW},	   {"P", FINDS_ROUTINE},		   {"PC", FINDS_ROUTINE},
	{"FN", FINDS_ROUTINE}, {"IF", FINDS_ROUTINE},		   {"TF", FINDS_ROUTINE},
	{"FS", FINDS_ROUTINE}, {"FT", FINDS_ROUTINE},
};

typedef struct Match
{
	Guard guard;
	const char *schemas; /* the alias of sys.schemas, if it is joined */
} Match;

static bool
is_named(const Term *term, TermKind kind, const char *name)
{
	return term->kind == kind && pg_strcasecmp(term->name->object, name) == 0;
}

/* The first argument of a call of the function, or NULL. */
static Term *
argument_of(const Term *term, const char *function)
{
	return is_named(term, TERM_FUNCTION, function) && term->operands != NIL
			   ? linitial(term->operands)
			   : NULL;
}

static bool
fill(Term **slot, Term *value)
{
	if (*slot != NULL || value == NULL || term_unevaluated(value, false) != NULL)
		return false;
	*slot = value;
	return true;
}

/* The operands after the first are codes of sys.objects. */
static bool
narrow_to_types(Guard *guard, List *operands)
{
	int finds = 0;
	ListCell *cell;

	for_each_from (cell, operands, 1)
	{
		const Term *code = lfirst(cell);
		int type = 0;

		if (code->kind != TERM_CONSTANT || code->constant.kind != SCALAR_STRING)
			return false;
		while (pg_strcasecmp(code->constant.data, object_types[type].code) != 0)
			if (++type == lengthof(object_types))
				return false;
		finds |= object_types[type].finds;
	}
	if (finds != 0)
		guard->finds &= finds;
	return true;
}

static bool
match_object_id(Guard *guard, const Term *call)
{
	return fill(&guard->path, argument_of(call, "OBJECT_ID")) &&
		   narrow_to_types(guard, call->operands);
}

/* Management Studio's quotename(s.name) + '.' + quotename(c.name) */
static bool
is_quoted_path(const Term *term)
{
	return term->kind == TERM_SUM && list_length(term->operands) == 3 &&
		   argument_of(linitial(term->operands), "QUOTENAME") != NULL &&
		   argument_of(lthird(term->operands), "QUOTENAME") != NULL;
}

static bool
match_column(Match *match, const Term *column, Term *value)
{
	Guard *guard = &match->guard;
	const char *name = column->name->object;
	bool of_schemas = match->schemas != NULL && column->name->schema != NULL &&
					  pg_strcasecmp(column->name->schema, match->schemas) == 0;

	if (guard->view == GUARD_DATABASES)
		return pg_strcasecmp(name, "is_broker_enabled") == 0
				   ? fill(&guard->enabled, value)
				   : pg_strcasecmp(name, "name") == 0 || pg_strcasecmp(name, "database_id") == 0;
	if (pg_strcasecmp(name, "name") == 0)
		return fill(of_schemas ? &guard->schema : &guard->name, value);
	if (pg_strcasecmp(name, "schema_id") == 0)
		return is_named(value, TERM_COLUMN, "schema_id") ||
			   fill(&guard->schema, argument_of(value, "SCHEMA_ID"));
	if (guard->view == GUARD_NOTIFICATIONS)
		return pg_strcasecmp(name, "parent_id") == 0
				   ? fill(&guard->parent, argument_of(value, "OBJECT_ID"))
				   : pg_strcasecmp(name, "parent_class") == 0 && value->kind == TERM_CONSTANT &&
						 value->constant.integer == 1;
	return guard->view >= GUARD_QUEUES &&
		   (pg_strcasecmp(name, "object_id") == 0 || pg_strcasecmp(name, "id") == 0) &&
		   match_object_id(guard, value);
}

static bool
match_equality(Match *match, const Term *left, Term *right)
{
	if (left->kind == TERM_COLUMN)
		return match_column(match, left, right);
	if (argument_of(left, "SCHEMA_NAME") != NULL)
		return fill(&match->guard.schema, right);
	return is_quoted_path(left) && fill(&match->guard.path, right);
}

static bool
match_condition(Match *match, const Term *condition)
{
	ListCell *cell;

	if (condition->negated || (condition->kind != TERM_AND && condition->kind != TERM_EQUALS))
		return false;
	if (condition->kind == TERM_AND)
	{
		foreach (cell, condition->operands)
			if (!match_condition(match, lfirst(cell)))
				return false;
		return true;
	}

	Term *left = linitial(condition->operands);
	Term *right = lsecond(condition->operands);

	if (is_named(left, TERM_COLUMN, "type") || is_named(left, TERM_COLUMN, "xtype") ||
		is_named(left, TERM_COLUMN, "type_desc"))
		return match->guard.view >= GUARD_QUEUES &&
			   narrow_to_types(&match->guard, condition->operands);
	return list_length(condition->operands) == 2 &&
		   (match_equality(match, left, right) || match_equality(match, right, left));
}

static bool
match_source(Match *match, const Source *source)
{
	const DottedName *view = source->view;
	bool is_old = pg_strcasecmp(view->object, "sysobjects") == 0;

	if (!is_old && (view->schema == NULL || pg_strcasecmp(view->schema, "sys") != 0))
		return false;
	if (pg_strcasecmp(view->object, "schemas") == 0 && match->schemas == NULL)
	{
		match->schemas = source->alias;
		return true;
	}
	for (GuardView known = 0; known < GUARD_VIEWS && match->guard.view == GUARD_VIEWS; known++)
		if (pg_strcasecmp(is_old ? "objects" : view->object, guard_views[known]) == 0)
		{
			match->guard.view = known;
			match->guard.finds = known == GUARD_QUEUES ? FINDS_QUEUE : FINDS_ANYTHING;
			return true;
		}
	return false;
}

static Term *
guard_term(Position at, const Guard *guard, bool is_understood)
{
	Term *term = term_make(is_understood ? TERM_GUARD : TERM_OTHER, at, NIL);

	term->guard = memcpy(tree_alloc(sizeof(Guard)), guard, sizeof(Guard));
	return term;
}

Term *
guard_from_query(Position at, List *sources, Term *where)
{
	Match match = {.guard = {.view = GUARD_VIEWS}};
	const Guard *guard = &match.guard;
	bool matches = true;
	ListCell *cell;

	foreach (cell, sources)
		matches = matches && match_source(&match, lfirst(cell));
	matches = matches && guard->view != GUARD_VIEWS && match_condition(&match, where);
	foreach (cell, sources)
	{
		const Source *source = lfirst(cell);

		matches = matches && (source->on == NULL || match_condition(&match, source->on));
	}
	if (guard->view == GUARD_DATABASES)
		return guard_term(at, guard, matches && guard->enabled != NULL);
	return guard_term(at, guard, matches && (guard->name == NULL) != (guard->path == NULL));
}

/* The guard for "operand IS NOT NULL" */
Term *
guard_from_null_test(Term *operand)
{
	Guard guard = {GUARD_OBJECTS, FINDS_ANYTHING};
	bool matches = match_object_id(&guard, operand);

	return guard_term(operand->at, &guard, matches);
}

bool
guard_is_understood(const Term *condition)
{
	ListCell *cell;

	if (condition->kind != TERM_AND && condition->kind != TERM_OR)
		return condition->kind == TERM_GUARD;
	foreach (cell, condition->operands)
		if (!guard_is_understood(lfirst(cell)))
			return false;
	return true;
}
