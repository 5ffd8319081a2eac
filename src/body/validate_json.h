/*
 * validate_json.h
 *	  Check that a body is JSON, and JSON that jsonb can hold.
 */
#ifndef BROKER_BODY_VALIDATE_JSON_H
#define BROKER_BODY_VALIDATE_JSON_H

#include "body/body.h"

/* NULL for a valid body, and otherwise a sentence that says what is wrong */
extern char *body_check_json_grammar(Body utf8);
extern char *body_check_json(Body body);

#endif
