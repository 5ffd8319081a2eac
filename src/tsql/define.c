/*
 * define.c
 *	  The definitions that are more than one call with the statement's arguments.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "catalog/lookup.h"
#include "ddl/reference.h"
#include "errors.h"
#include "tsql/call.h"
#include "tsql/define.h"
#include "tsql/evaluate.h"
#include "tsql/exists.h"
#include "tsql/report.h"
#include "tsql/resolve.h"
#include "values.h"

/* Ours has one event, so a statement that lists both makes a second with this ending. */
#define SECOND_EVENT_SUFFIX " (second event)"

static const char *
after(const char *text, const char *terminator)
{
	const char *found = strstr(text, terminator);

	return found != NULL ? found + strlen(terminator) : text + strlen(text);
}

/* Steps over the markup that starts here, and counts the element that it opens or closes. */
static const char *
after_markup(const char *markup, int *depth)
{
	const char *end = markup;

	if (strncmp(markup, "<!--", 4) == 0)
		return after(markup, "-->");
	if (markup[1] == '!' || markup[1] == '?')
		return after(markup, markup[1] == '?' ? "?>" : markup[2] == '[' ? "]]>" : ">");
	while (*end != '\0' && *end != '>')
		end = *end == '"' ? after(end + 1, "\"") : *end == '\'' ? after(end + 1, "'") : end + 1;
	*depth += markup[1] == '/' ? -1 : end[-1] != '/';
	return *end == '\0' ? end : end + 1;
}

/* SQL Server takes a collection's documents one after another.  Checking them comes later. */
static List *
split_documents(const char *text)
{
	List *documents = NIL;
	const char *start = text + strspn(text, " \t\r\n");
	int depth = 0;

	for (const char *at = strchr(start, '<'); at != NULL; at = strchr(at, '<'))
	{
		bool is_tag = at[1] != '!' && at[1] != '?';

		at = after_markup(at, &depth);
		if (is_tag && depth == 0)
		{
			documents = lappend(documents, pnstrdup(start, at - start));
			start = at + strspn(at, " \t\r\n");
		}
	}
	return documents == NIL || depth != 0 ? lappend(documents, pstrdup(start)) : documents;
}

/*
 * The alter functions replace a list where Transact-SQL edits it.  Calling one
 * first without the list checks the right and locks the row, so that no other
 * edit can come between reading the list and writing it.
 */
static List *
lock_and_read_list(Call *alter, TableId table, int column)
{
	Row row;

	call_invoke(alter);
	if (!row_read_named(table, call_get(alter, "name").value, &row))
		elog(ERROR, "a locked definition has gone");
	return text_array_to_list(row.values[column]);
}

void
run_define_collection(Run *run)
{
	Call call = call_begin_statement(run);
	List *documents =
		split_documents(evaluate_required(run, run_argument(run, "text"), DATA_XML).data);

	if (strcmp(run->statement->function, "alter_xml_schema_collection") == 0)
		documents = list_concat(
			lock_and_read_list(&call, TABLE_SCHEMA_COLLECTION, COLLECTION_SCHEMAS), documents);
	call_set(&call, "schemas", list_to_text_array(documents), false);
	call_invoke(&call);
}

/* ACT-5.  In SQL Server a queue without a procedure has its activation off, and it stays so. */
void
run_alter_queue(Run *run)
{
	Call call = call_begin_statement(run);
	Row row;

	if (run_argument(run, "activation") != NULL &&
		run_argument(run, "activation_enabled") == NULL &&
		row_read_named(TABLE_QUEUE,
					   ObjectIdGetDatum(resolve_queue(run_argument(run, "name")->name)), &row) &&
		row.nulls[QUEUE_ACTIVATION])
	{
		call_set(&call, "activation_enabled", BoolGetDatum(false), false);
		ereport(NOTICE,
				errmsg("activation of queue \"%s\" stays off", object_name(TABLE_QUEUE, &row)),
				errhint("Add STATUS = ON to its ACTIVATION clause."));
	}
	call_invoke(&call);
}

static List *
without_contract(Run *run, List *contracts, const Term *contract)
{
	ListCell *cell;

	foreach (cell, contracts)
		if (strcmp(lfirst(cell), contract->constant.data) == 0)
			return list_delete_cell(contracts, cell);
	script_error(run->script, contract->at, ERRCODE_BROKER_UNKNOWN_CONTRACT,
				 psprintf("service does not have contract \"%s\"", contract->constant.data), NULL);
}

void
run_alter_service(Run *run)
{
	Call call = call_begin_statement(run);
	List *contracts = lock_and_read_list(&call, TABLE_SERVICE, SERVICE_CONTRACTS);
	const Term *changes = run_argument(run, "changes");
	ListCell *cell;

	if (changes == NULL)
		return;
	foreach (cell, changes->operands)
	{
		const Term *contract = lfirst(cell);

		contracts = contract->negated ? without_contract(run, contracts, contract)
									  : lappend(contracts, pstrdup(contract->constant.data));
	}
	call_set(&call, "contracts", list_to_text_array(contracts), false);
	call_invoke(&call);
}

/* ACT-9 */
void
run_create_notification(Run *run)
{
	Call call = call_begin_statement(run);
	const Term *instance = run_argument(run, "instance");
	const char *name = run_argument(run, "name")->constant.data;
	ListCell *cell;

	if (!is_current_database(run, instance) &&
		memcmp(evaluate_required(run, instance, DATA_UUID).data, &catalog_instance()->id,
			   UUID_LEN) != 0)
		script_error(run->script, instance->at, ERRCODE_BROKER_SCRIPT_SECOND_DATABASE,
					 "cannot notify a service in another database", "Use 'current database'.");
	foreach (cell, run_argument(run, "events")->operands)
	{
		call_set(&call, "event", CStringGetTextDatum(((Term *) lfirst(cell))->constant.data),
				 false);
		call_invoke(&call);
		call_set(&call, "name", CStringGetTextDatum(psprintf("%s" SECOND_EVENT_SUFFIX, name)),
				 false);
	}
}

void
run_drop_notification(Run *run)
{
	Call call = call_begin_statement(run);
	Oid queue = resolve_queue(run_argument(run, "queue")->name);
	ListCell *cell;

	foreach (cell, run_argument(run, "names")->operands)
	{
		const Term *name = lfirst(cell);
		const char *second = psprintf("%s" SECOND_EVENT_SUFFIX, name->constant.data);

		if (notification_queue(name->constant.data) != queue)
			script_error(run->script, name->at, ERRCODE_UNDEFINED_OBJECT,
						 psprintf("queue \"%s\" has no event notification \"%s\"",
								  get_rel_name(queue), name->constant.data),
						 NULL);
		call_set(&call, "name", CStringGetTextDatum(name->constant.data), false);
		call_invoke(&call);
		call_set(&call, "name", CStringGetTextDatum(second), false);
		if (notification_queue(second) == queue)
			call_invoke(&call);
	}
}
