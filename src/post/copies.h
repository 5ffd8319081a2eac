/*
 * copies.h
 *	  The ids of a post's copies in one queue.
 *
 * No two of a queue's messages share an id, or an ack could take the wrong one.
 * A post's first copy has the post's id, and a further one has id_of_copy.
 */
#ifndef BROKER_POST_COPIES_H
#define BROKER_POST_COPIES_H

#include "catalog/definitions.h"
#include "table/cursor.h"

/* Cursors on a queue's rows and on all dead letters, in the order of their ids */
typedef struct IdCursors
{
	Cursor rows;
	Cursor letters;
} IdCursors;

extern void id_cursors_open(IdCursors *cursors, const Queue *queue);
extern void id_cursors_close(IdCursors *cursors);
extern void id_cursor_seek(Cursor *cursor, const pg_uuid_t *from, const pg_uuid_t *to);
extern List *copies_of(const Queue *queue, const pg_uuid_t *id);

#endif
