/*
 * peer.h
 *	  The rows that describe the remote ends of dialogs.
 */
#ifndef BROKER_STORE_PEER_H
#define BROKER_STORE_PEER_H

#include "store/endpoint.h"

/* Who speaks for a remote far side, and how far it has got.  Only its own link changes this. */
typedef struct Peer
{
	ItemPointerData tid;
	pg_uuid_t broker;
	int64 next_sequence;
	Oid role;
} Peer;

extern bool peer_fetch(const pg_uuid_t *handle, Peer *peer);
extern void peer_write(const pg_uuid_t *handle, Peer *peer);
extern pg_uuid_t far_broker_of(const Endpoint *endpoint);

#endif
