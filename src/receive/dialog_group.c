/*
 * dialog_group.c
 *	  Taking the messages of a group of dialogs, whose lock is held (RCV-3).
 */
#include "postgres.h"

#include "message/ids.h"
#include "message/row.h"
#include "message/stream.h"
#include "receive/dialog_group.h"
#include "shmem/failure.h"
#include "store/endpoint.h"
#include "store/find.h"
#include "store/nominate.h"
#include "store/take.h"
#include "store/touch.h"

#define FIRST_BUDGET_ROWS 32
#define BUDGET_GROWTH 8

/* A search of the ready window for one group's dialogs */
typedef struct GroupSearch
{
	Nomination nomination;
	Take *take;
	Obstacle *obstacle;
	int budget; /* how many more rows of other groups it may meet */
} GroupSearch;

/* SYS-2, except that a handler gets an Error last, since the dialog is then ended for it. */
static void
take_endpoint(Take *take, const Endpoint *endpoint, int64 near, Obstacle *obstacle)
{
	pg_uuid_t timers = endpoint_stream(&endpoint->handle, STREAM_OF_TIMERS);
	pg_uuid_t errors = endpoint_stream(&endpoint->handle, STREAM_OF_ERRORS);

	if (endpoint_may_use(endpoint, take->queue, STREAM_OF_TIMERS))
		take_stream(take, &timers, 0, obstacle);
	if (!take->by_handler)
		take_stream(take, &errors, 0, obstacle);
	if (!take_stream(take, &endpoint->handle, near, obstacle) || !take->by_handler)
		return;

	/* Messages may have been committed along with the Error, since we looked for them. */
	if (stream_has_rows(take->queue->storage, &errors) &&
		take_stream(take, &endpoint->handle, 0, obstacle))
		take_stream(take, &errors, 0, obstacle);
}

/* One message that is held or leased sets its whole group aside. */
static void
check_for_holds(Take *take, const pg_uuid_t *group, Obstacle *obstacle)
{
	bool has_holds =
		take->caution.holds_until != 0 && take->caution.holds_until > GetCurrentTimestamp();
	bool has_leases = take_may_meet_leases(take);

	if (!has_holds && !has_leases)
		return;

	/* This costs the group's size, so the group is emptied while we are here. */
	take->head = NULL;

	List *members = endpoints_in_group(group, INT_MAX);
	ListCell *cell;

	foreach (cell, members)
	{
		const Endpoint *member = lfirst(cell);
		Take look = *take;
		Obstacle found = {0};

		look.only_looks = true;
		look.heeds_yielding = false;
		if (has_leases)
			take_check_lease(take, &member->handle, obstacle);
		if (has_holds)
			take_endpoint(&look, member, 0, &found);
		if (found.until > obstacle->until)
			*obstacle = found;
	}
	list_free_deep(members);

	/* A rollback of the move would free the dialog, and tell nobody. */
	const Touch *touch = transaction_touched(take->queue->storage);

	if (obstacle->until != 0 && touch != NULL && touch->moved_dialog)
		obstacle->xid = GetCurrentTransactionId();
}

static int
compare_priority(const ListCell *a, const ListCell *b)
{
	const Endpoint *first = lfirst(a);
	const Endpoint *second = lfirst(b);

	if (first->priority != second->priority)
		return second->priority - first->priority;
	return memcmp(&first->handle, &second->handle, UUID_LEN);
}

static void
take_members(Take *take, List *members, const Endpoint *done, Obstacle *obstacle)
{
	ListCell *cell;

	list_sort(members, compare_priority);
	foreach (cell, members)
		if (done == NULL || !id_equal(&((Endpoint *) lfirst(cell))->handle, &done->handle))
			take_endpoint(take, lfirst(cell), 0, obstacle);
}

static void
offer_to_group(Nomination *nomination, Cursor *row, Obstacle *unused)
{
	GroupSearch *search = (GroupSearch *) nomination;
	pg_uuid_t handle = row_stream(row);
	Endpoint endpoint;

	if (row_kind(row) == ROW_OF_ENDPOINT && endpoint_fetch(&handle, &endpoint) &&
		endpoint.phase == PHASE_OPEN && id_equal(&endpoint.group, search->take->group))
		take_endpoint(search->take, &endpoint, ROW_POSITION_OF(row), search->obstacle);
	else
		search->budget--;
	nomination->wants_streams =
		search->budget > 0 && search->take->wanted > 0 && !search->obstacle->present;
}

/*
 * A group may have very many idle dialogs, and a queue very many messages for
 * other groups.  Trying each way in turn, with a growing budget, costs little
 * more than the cheaper of the two.
 */
static void
take_others(Take *take, const Endpoint *done, Obstacle *obstacle)
{
	for (int budget = FIRST_BUDGET_ROWS;;
		 budget = Min(budget, INT_MAX / BUDGET_GROWTH) * BUDGET_GROWTH)
	{
		List *members = endpoints_in_group(take->group, budget);
		bool has_all = list_length(members) < budget;
		GroupSearch search = {{offer_to_group, true, false}, take, obstacle, budget};

		if (has_all)
			take_members(take, members, done, obstacle);
		else
			nominate(take->queue->storage, &search.nomination);
		list_free_deep(members);
		if (has_all || search.budget > 0)
			return;
	}
}

/* first, if given, has the group's best message, at or after the position near. */
void
take_dialog_group(Dequeue *request, const pg_uuid_t *group, const Endpoint *first, int64 near,
				  Obstacle *obstacle)
{
	Take *take = &request->take;

	take->group = group;

	/* The holder that we waited for may have failed, and left a hold on any of the dialogs. */
	if (request->locking == GROUP_WAIT)
		take->caution = failures_caution(take->queue->storage);
	check_for_holds(take, group, obstacle);

	bool moves_on = take->mixes_groups && take->head != NULL;

	if (first != NULL)
		take_endpoint(take, first, near, obstacle);
	if (take->wanted > 0 && !obstacle->present && request->conversation == NULL && !moves_on)
		take_others(take, first, obstacle);
}
