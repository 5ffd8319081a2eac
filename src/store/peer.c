/*
 * peer.c
 *	  The rows that describe the remote ends of dialogs.
 */
#include "postgres.h"

#include "shmem/fetch.h"
#include "store/peer.h"
#include "table/write.h"

enum
{
	PEER_HANDLE,
	PEER_BROKER,
	PEER_NEXT_SEQUENCE,
	PEER_ROLE
};

bool
peer_fetch(const pg_uuid_t *handle, Peer *peer)
{
	Row row;

	if (!row_fetch(TABLE_DIALOG_PEER, handle, &row))
		return false;
	*peer = (Peer){row.tid, *DatumGetUUIDP(row.values[PEER_BROKER]),
				   DatumGetInt64(row.values[PEER_NEXT_SEQUENCE]),
				   DatumGetObjectId(row.values[PEER_ROLE])};
	return true;
}

/* Inserts it if it has no tid.  Its side may have closed since it was read, and deleted it. */
void
peer_write(const pg_uuid_t *handle, Peer *peer)
{
	Row row = {.tid = peer->tid};
	bool exists = ItemPointerIsValid(&peer->tid);

	if (exists &&
		row_lock(TABLE_DIALOG_PEER, &peer->tid, LockTupleNoKeyExclusive, true) == TM_Deleted)
		return;
	row_set_pointer(&row, PEER_HANDLE, handle);
	row_set_pointer(&row, PEER_BROKER, &peer->broker);
	row_set(&row, PEER_NEXT_SEQUENCE, Int64GetDatum(peer->next_sequence), true);
	row_set(&row, PEER_ROLE, ObjectIdGetDatum(peer->role), true);
	if (exists)
		row_update(TABLE_DIALOG_PEER, &row);
	else
		row_insert(TABLE_DIALOG_PEER, &row);
	row_remember(TABLE_DIALOG_PEER, handle, &row.tid, exists ? &peer->tid : NULL);
	peer->tid = row.tid;
}

/* Zero until it is named or has answered (RTE-7). */
pg_uuid_t
far_broker_of(const Endpoint *endpoint)
{
	Peer peer = {0};

	if (endpoint->far_broker_instance != NULL)
		return *endpoint->far_broker_instance;
	if (endpoint->address != NULL)
		peer_fetch(&endpoint->handle, &peer);
	return peer.broker;
}
