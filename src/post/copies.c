/*
 * copies.c
 *	  Finding a post's copies in a queue.
 */
#include "postgres.h"

#include "access/stratnum.h"

#include "catalog/cache.h"
#include "message/ids.h"
#include "message/row.h"
#include "post/copies.h"
#include "store/letter.h"
#include "table/cursor.h"

/* They share a snapshot, or a message that is redriven meanwhile could be missed by both. */
void
id_cursors_open(IdCursors *cursors, const Queue *queue)
{
	storage_open_cursor(&cursors->rows, queue->storage, ROW_MESSAGE_ID);
	cursor_open_table(&cursors->letters, TABLE_DEAD_LETTER, LETTER_MESSAGE_ID);
	cursor_use_snapshot(&cursors->letters, cursors->rows.snapshot);
}

void
id_cursors_close(IdCursors *cursors)
{
	cursor_close(&cursors->rows);
	cursor_close(&cursors->letters);
}

void
id_cursor_seek(Cursor *cursor, const pg_uuid_t *from, const pg_uuid_t *to)
{
	cursor_restart(cursor);
	cursor_where(cursor, 0, BTGreaterEqualStrategyNumber, PointerGetDatum(from));
	cursor_where(cursor, 0, BTLessEqualStrategyNumber, PointerGetDatum(to));
}

/* Adds the services that have copies with the post's base, at the cost of one probe for each. */
static List *
add_services_with_copies(List *services, Cursor *cursor, int id_column, const pg_uuid_t *id)
{
	pg_uuid_t from = id_filled(id_of_copy(*id, 0), ID_SERVICE_BYTE, 0x00);
	pg_uuid_t to = id_filled(from, ID_SERVICE_BYTE, 0xff);

	id_cursor_seek(cursor, &from, &to);
	while (cursor_next(cursor))
	{
		const pg_uuid_t *found = DatumGetUUIDP(cursor->values[id_column]);
		int32 service_id = id_service_of_copy(found, id);

		if (catalog_by_id(TABLE_SERVICE, service_id) != NULL)
			services = list_append_unique_int(services, service_id);

		/* On to the next service's, unless this is the last id that one can have. */
		from = id_filled(*found, ID_SERVICE_BYTE + sizeof(int32), 0xff);
		if (!id_equal(&from, found))
			id_cursor_seek(cursor, &from, &to);
	}
	return services;
}

/* The id itself and, if it is a post's, those that further copies in the queue may have. */
List *
copies_of(const Queue *queue, const pg_uuid_t *id)
{
	List *ids = list_make1(unconstify(pg_uuid_t *, id));
	IdCursors cursors;
	ListCell *cell;

	if (id_version(id) != ID_VERSION_OF_TIME)
		return ids;
	id_cursors_open(&cursors, queue);

	List *services = add_services_with_copies(NIL, &cursors.rows, ROW_MESSAGE_ID, id);

	services = add_services_with_copies(services, &cursors.letters, LETTER_MESSAGE_ID, id);
	id_cursors_close(&cursors);
	foreach (cell, services)
	{
		pg_uuid_t *copy = palloc(sizeof(pg_uuid_t));

		*copy = id_of_copy(*id, lfirst_int(cell));
		ids = lappend(ids, copy);
	}
	return ids;
}
