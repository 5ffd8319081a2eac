/*
 * error.h
 *	  The broker's ending a dialog with an Error.
 */
#ifndef BROKER_DIALOG_ERROR_H
#define BROKER_DIALOG_ERROR_H

#include "store/endpoint.h"

extern void dialog_error(const pg_uuid_t *handle, int32 code, const char *description);
extern void dialog_abort(const Endpoint *endpoint, int32 code, int32 far_code,
						 const char *description);

#endif
