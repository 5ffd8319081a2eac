/*
 * contract.c
 *	  Contracts (CON-1).
 */
#include "postgres.h"

#include "catalog/lookup.h"
#include "ddl/contract.h"
#include "ddl/object.h"
#include "ddl/priority.h"
#include "ddl/reference.h"
#include "ddl/service.h"
#include "dialog/codes.h"
#include "dialog/error.h"
#include "store/buffer.h"
#include "store/endpoint.h"

static void
prepare_contract(Row *row, const Row *old)
{
	List *by_initiator = list_concat(option_names(row, CONTRACT_INITIATOR, "initiator"),
									 option_names(row, CONTRACT_EITHER, "either"));
	List *types = list_concat_copy(by_initiator, option_names(row, CONTRACT_TARGET, "target"));
	ListCell *cell;

	refer_to_each_once(TABLE_MESSAGE_TYPE, types);
	foreach (cell, types)
		if (strncmp(lfirst(cell), SYSTEM_TYPE_PREFIX, strlen(SYSTEM_TYPE_PREFIX)) == 0 &&
			((const Named *) catalog_require(TABLE_MESSAGE_TYPE, lfirst(cell)))->id < FIRST_USER_ID)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("a contract cannot list system message type \"%s\"", (char *) lfirst(cell)));
	if (by_initiator == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("contract \"%s\" lets the initiator send nothing",
					   object_name(TABLE_CONTRACT, row)),
				errhint("List a message type in \"initiator\" or \"either\"."));
}

static void
error_if_using(const Endpoint *endpoint, void *contract)
{
	const Row *row = contract;

	if (endpoint->contract_id == DatumGetInt32(row->values[DEF_ID]))
		dialog_abort(
			endpoint, DIALOG_CONTRACT_DROPPED, DIALOG_CONTRACT_DROPPED,
			psprintf("Contract \"%s\" has been dropped.", object_name(TABLE_CONTRACT, row)));
}

/* DDL-2.  Cascading takes the contract from services, and leaves them their messages. */
static void
before_contract_drop(const Row *row, bool cascade)
{
	List *services = objects_referring(TABLE_SERVICE, SERVICE_CONTRACTS, row->values[DEF_NAME]);
	ListCell *cell;

	foreach (cell, services)
	{
		if (!cascade)
			report_in_use(TABLE_CONTRACT, row,
						  psprintf("It is needed by service \"%s\".",
								   object_name(TABLE_SERVICE, lfirst(cell))));
		service_forget_contract(lfirst(cell), row->values[DEF_NAME]);
	}
	drop_referrers(&priority_kind, PRIORITY_CONTRACT, TABLE_CONTRACT, row, cascade);
	buffer_flush();
	each_endpoint(error_if_using, unconstify(Row *, row));
}

const Kind contract_kind = {.table = TABLE_CONTRACT,
							.options = 3,
							.prepare = prepare_contract,
							.before_drop = before_contract_drop};

DDL_FUNCTION(create_contract, object_create, contract_kind);
DDL_FUNCTION(drop_contract, object_drop, contract_kind);
