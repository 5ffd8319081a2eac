/*
 * prepared.h
 *	  The receipts of prepared transactions, which another session may roll back.
 */
#ifndef BROKER_PREPARED_H
#define BROKER_PREPARED_H

#include "store/failure.h"

extern void prepared_leave_receipt(Oid storage, const Receipt *receipt);
extern void prepared_finish_receipts(void);

#endif
