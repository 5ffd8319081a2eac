/*
 * contract.h
 *	  Contracts (CON-1).
 */
#ifndef BROKER_DDL_CONTRACT_H
#define BROKER_DDL_CONTRACT_H

#include "ddl/object.h"

extern const Kind contract_kind;

#endif
