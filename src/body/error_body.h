/*
 * error_body.h
 *	  Write and read the body of an Error message (SYS-3).
 */
#ifndef BROKER_BODY_ERROR_BODY_H
#define BROKER_BODY_ERROR_BODY_H

#include "body/body.h"

/* SYS-3.  Descriptions are in the database's encoding */
extern Body error_body_make(int32 code, const char *description);
extern bool error_body_parse(Body body, int32 *code, char **description);

#endif
