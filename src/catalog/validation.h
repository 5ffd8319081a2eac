/*
 * validation.h
 *	  Checking a body as its message type asks.
 */
#ifndef BROKER_CATALOG_VALIDATION_H
#define BROKER_CATALOG_VALIDATION_H

#include "body/body.h"
#include "catalog/definitions.h"

extern char *body_fault(const MessageType *type, Body body);

#endif
