/*
 * copies.h
 *	  The ids of a post's copies in one queue.
 *
 * No two of a queue's messages share an id, or an ack could take the wrong one.
 * A post's first copy has the post's id, and a further one has id_of_copy.
 */
#ifndef BROKER_COPIES_H
#define BROKER_COPIES_H

#include "store/row.h"

/* Cursors on a queue's rows and on all dead letters, in the order of their ids */
typedef struct IdCursors
{
	Cursor rows;
	Cursor letters;
} IdCursors;

/* copies.c */
extern void id_cursors_open(IdCursors *cursors, const Queue *queue);
extern void id_cursors_close(IdCursors *cursors);
extern void id_cursor_seek(Cursor *cursor, const pg_uuid_t *from, const pg_uuid_t *to);
extern List *copies_of(const Queue *queue, const pg_uuid_t *id);

/* admission.c */
extern void admission_restart(void);
extern bool admit_arrival(const Queue *queue, int32 service_id, pg_uuid_t *id);
extern void admission_lock_moves(LOCKMODE mode);
extern void admission_lock_out_arrivals(const Queue *queue);
extern void admit_moved(const Queue *queue, int32 service_id, pg_uuid_t *id);
extern bool readmit_if_shared(const Queue *queue, int32 service_id, pg_uuid_t *id);
extern int32 letter_service(const Row *message);

#endif
