/*
 * procedure.h
 *	  Calling a routine that runs its own receive loop (ACT-6).
 */
#ifndef BROKER_WORKER_PROCEDURE_H
#define BROKER_WORKER_PROCEDURE_H

#include "catalog/routine.h"

extern void procedure_call(const Routine *routine);

#endif
