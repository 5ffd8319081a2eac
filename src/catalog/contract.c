/*
 * contract.c
 *	  Which side a contract lets send a message type (CON-2).
 */
#include "postgres.h"

#include "catalog/contract.h"
#include "values.h"

TypeUse
contract_permits(const Contract *contract, const char *type, bool by_initiator)
{
	if (list_has_string(by_initiator ? contract->initiator_types : contract->target_types, type))
		return TYPE_PERMITTED;
	return list_has_string(by_initiator ? contract->target_types : contract->initiator_types, type)
			   ? TYPE_FOR_OTHER_SIDE
			   : TYPE_NOT_IN_CONTRACT;
}
