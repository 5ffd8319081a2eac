/*
 * subtransaction.h
 *	  Doing work that may fail, without failing the transaction.
 */
#ifndef BROKER_SUBTRANSACTION_H
#define BROKER_SUBTRANSACTION_H

extern ErrorData *subtransaction_try(void (*work)(void *), void *argument);

#endif
