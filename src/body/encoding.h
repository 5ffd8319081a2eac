/*
 * encoding.h
 *	  Character encodings, for this folder's own use.
 */
#ifndef BROKER_BODY_ENCODING_H
#define BROKER_BODY_ENCODING_H

#include "body/body.h"

extern Body encoding_convert(Body source, const char *from, const char *to, int *converted);
extern Body encoding_skip_mark(Body utf8);
extern char *encoding_check_utf8(Body body);
extern char *encoding_to_database_lossy(Body utf8);
extern char *encoding_clip_message(const char *utf8);
extern text *body_as_text_or_null(Body body);

/* Results may point into the value, or are in the current memory context */
extern Body body_from_text(const char *text, int length);

#endif
