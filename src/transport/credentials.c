/*
 * credentials.c
 *	  Whose user mapping a link uses, and what it tells libpq.
 *
 * As with postgres_fdw, a role that is no superuser must log in with a password
 * of its own.  So must a superuser's route to a foreign server that such a role
 * owns, since that role chooses the host and the user mappings.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/syscache.h"

#include "transport/transport.h"

static bool
has_mapping(Oid role, const ForeignServer *server)
{
	return SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(role),
								 ObjectIdGetDatum(server->serverid));
}

/* The owners of the routes that lead to an address, and then the one that it used last. */
static List *
candidate_roles(const char *address)
{
	const List *routes = catalog_all(TABLE_ROUTE);
	const Link *link = catalog_link(address);
	List *named = NIL;
	List *by_transport = NIL;
	ListCell *cell;

	foreach (cell, routes)
	{
		const Route *route = lfirst(cell);

		if (OidIsValid(route->owner) && strcmp(route->address, address) == 0)
			named = lappend_oid(named, route->owner);
		else if (OidIsValid(route->owner) && strcmp(route->address, ADDRESS_TRANSPORT) == 0)
			by_transport = lappend_oid(by_transport, route->owner);
	}
	if (named == NIL)
		named = by_transport;
	return named == NIL && link != NULL && OidIsValid(link->owner) ? list_make1_oid(link->owner)
																   : named;
}

/* Whose user mapping a link uses, or InvalidOid. */
Oid
mapped_role(const char *address)
{
	const ForeignServer *server = server_at(address);
	List *roles = server ? candidate_roles(address) : NIL;
	ListCell *cell;

	foreach (cell, roles)
	{
		Oid role = lfirst_oid(cell);

		if (role_exists(role) && (has_mapping(role, server) || has_mapping(InvalidOid, server)))
			return role;
	}
	return InvalidOid;
}

static int
count_hosts(const char *hosts)
{
	int count = 1;

	for (const char *c = hosts; *c != '\0'; c++)
		count += *c == ',';
	return count;
}

/* libpq moves on from a host that refuses, but waits for ever on one that is silent. */
static const char *
rotated(const char *hosts, int attempt)
{
	StringInfoData result;
	int count = count_hosts(hosts);
	const char *start = hosts;

	for (int i = 0; i < attempt % count; i++)
		start = strchr(start, ',') + 1;
	if (start == hosts)
		return hosts;
	initStringInfo(&result);
	appendStringInfo(&result, "%s,%.*s", start, (int) (start - hosts - 1), hosts);
	return result.data;
}

static void
add(Credentials *credentials, int *count, const char *keyword, const char *value)
{
	credentials->keywords[*count] = keyword;
	credentials->values[(*count)++] = value;
}

/* Returns NULL, or what is missing and the remedy.  Each attempt starts with the next host. */
char *
credentials_for(const char *address, int attempt, Credentials *credentials)
{
	static const char *const per_host[] = {"host", "hostaddr", "port", NULL};
	const ForeignServer *server = server_at(address);
	List *roles = candidate_roles(address);
	Oid role = mapped_role(address);
	ListCell *cell;

	if (server == NULL)
		return psprintf(NO_SERVER_REASON, address);
	if (!OidIsValid(role))
		return psprintf(
			"Role \"%s\", which owns the route, has no user mapping for foreign server \"%s\". Create one.",
			roles ? role_name(linitial_oid(roles)) : "?", address);

	List *options =
		list_concat_copy(server->options, GetUserMapping(role, server->serverid)->options);
	bool has_password = false;
	int count = 0;

	*credentials = (Credentials){palloc0((list_length(options) + 5) * sizeof(char *)),
								 palloc0((list_length(options) + 5) * sizeof(char *)), role,
								 !superuser_arg(role) || !superuser_arg(server->owner), 1};
	add(credentials, &count, "user", GetUserNameFromId(role, false));
	add(credentials, &count, "target_session_attrs", "read-write");
	add(credentials, &count, "fallback_application_name", "broker link");
	add(credentials, &count, "client_encoding", "SQL_ASCII");
	foreach (cell, options)
	{
		DefElem *option = lfirst(cell);
		const char *value = defGetString(option);

		has_password |= strcmp(option->defname, "password") == 0 && value[0] != '\0';
		if (option_is_among(option->defname, per_host))
			credentials->hosts = Max(credentials->hosts, count_hosts(value));
		if (strcmp(option->defname, PASSWORD_REQUIRED) == 0)
			credentials->needs_password &= defGetBoolean(option);
		else
			add(credentials, &count, option->defname,
				option_is_among(option->defname, per_host) ? rotated(value, attempt) : value);
	}
	if (credentials->needs_password && !has_password)
		return psprintf(
			"Role \"%s\" is no superuser, so the user mapping for foreign server \"%s\" needs a password. Add one.",
			GetUserNameFromId(superuser_arg(role) ? server->owner : role, false), address);
	return NULL;
}
