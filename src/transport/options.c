/*
 * options.c
 *	  The options of foreign servers and user mappings, and whose mapping a link uses.
 *
 * The options are libpq's.  As with postgres_fdw, a role that is no superuser
 * must log in with a password of its own, and cannot name the server's files.
 * So must a superuser's route to a foreign server that such a role owns, since
 * that role chooses the host and the user mappings.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/syscache.h"

#include "arguments.h"
#include "transport/transport.h"

#define PASSWORD_REQUIRED "password_required"

static bool
is_among(const char *name, const char *const *names)
{
	while (*names != NULL && strcmp(*names, name) != 0)
		names++;
	return *names != NULL;
}

static bool
is_libpq_option(const char *name)
{
	PQconninfoOption *options = PQconninfoParse("", NULL);
	bool found = false;

	for (const PQconninfoOption *option = options; options != NULL && option->keyword != NULL;
		 option++)
		found |= strcmp(option->keyword, name) == 0 && strchr(option->dispchar, 'D') == NULL;
	PQconninfoFree(options);
	return found && strncmp(name, "oauth_", strlen("oauth_")) != 0;
}

static void
check_option(DefElem *option, Oid catalog)
{
	static const char *const secrets[] = {"user", "password", "sslpassword", PASSWORD_REQUIRED,
										  NULL};
	static const char *const identities[] = {"sslcert", "sslkey", NULL};
	static const char *const ours[] = {"client_encoding", "fallback_application_name",
									   "replication", NULL};
	static const char *const files[] = {"sslcert", "sslkey",		"sslrootcert",
										"sslcrl",  "sslcrldir",		"passfile",
										"service", "gssdelegation", NULL};
	const char *name = option->defname;
	bool is_for_mapping = is_among(name, secrets);

	if (strcmp(name, PASSWORD_REQUIRED) != 0 && (!is_libpq_option(name) || is_among(name, ours)))
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
				errmsg("invalid option \"%s\"", name),
				errhint("The options are those of a libpq connection."));
	if (catalog != (is_for_mapping ? UserMappingRelationId : ForeignServerRelationId) &&
		!(catalog == UserMappingRelationId && is_among(name, identities)))
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
				errmsg("option \"%s\" belongs on the %s", name,
					   is_for_mapping ? "user mapping" : "server"));
	if (((strcmp(name, PASSWORD_REQUIRED) == 0 && !defGetBoolean(option)) ||
		 is_among(name, files)) &&
		!superuser())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only a superuser may set option \"%s\"", name));
}

PG_FUNCTION_INFO_V1(broker_check_options);
Datum
broker_check_options(PG_FUNCTION_ARGS)
{
	List *options = untransformRelOptions(array_without_nulls(PG_GETARG_DATUM(0), "options"));
	ListCell *cell;

	foreach (cell, options)
		check_option(lfirst(cell), PG_GETARG_OID(1));
	PG_RETURN_VOID();
}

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
		if (is_among(option->defname, per_host))
			credentials->hosts = Max(credentials->hosts, count_hosts(value));
		if (strcmp(option->defname, PASSWORD_REQUIRED) == 0)
			credentials->needs_password &= defGetBoolean(option);
		else
			add(credentials, &count, option->defname,
				is_among(option->defname, per_host) ? rotated(value, attempt) : value);
	}
	if (credentials->needs_password && !has_password)
		return psprintf(
			"Role \"%s\" is no superuser, so the user mapping for foreign server \"%s\" needs a password. Add one.",
			GetUserNameFromId(superuser_arg(role) ? server->owner : role, false), address);
	return NULL;
}
