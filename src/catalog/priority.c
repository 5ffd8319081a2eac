/*
 * priority.c
 *	  Priority levels, and the rules that assign them.
 */
#include "postgres.h"

#include "catalog/cache.h"
#include "catalog/priority.h"

int
check_priority(int level)
{
	if (level < 0 || level > MAX_PRIORITY)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("priority %d is out of range", level),
				errdetail("Levels run from 0 to %d.", MAX_PRIORITY));
	return level;
}

static bool
criterion_matches(const char *criterion, const char *name)
{
	return criterion == NULL || (name != NULL && strcmp(criterion, name) == 0);
}

/* PRI-2: the contract outweighs the local service, which outweighs the remote one. */
int
catalog_priority(const char *contract, const char *local, const char *remote)
{
	const List *rules = catalog_all(TABLE_PRIORITY);
	int level = DEFAULT_PRIORITY;
	int best = -1;
	ListCell *cell;

	foreach (cell, rules)
	{
		const PriorityRule *rule = lfirst(cell);
		int weight = (rule->contract ? 4 : 0) + (rule->local_service ? 2 : 0) +
					 (rule->remote_service ? 1 : 0);

		if (weight > best && criterion_matches(rule->contract, contract) &&
			criterion_matches(rule->local_service, local) &&
			criterion_matches(rule->remote_service, remote))
		{
			best = weight;
			level = rule->level;
		}
	}
	return level;
}
