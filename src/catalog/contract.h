/*
 * contract.h
 *	  Which side a contract lets send a message type (CON-2).
 */
#ifndef BROKER_CATALOG_CONTRACT_H
#define BROKER_CATALOG_CONTRACT_H

#include "catalog/definitions.h"

typedef enum TypeUse
{
	TYPE_PERMITTED,
	TYPE_FOR_OTHER_SIDE,
	TYPE_NOT_IN_CONTRACT
} TypeUse;

extern TypeUse contract_permits(const Contract *contract, const char *type, bool by_initiator);

#endif
