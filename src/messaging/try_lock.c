/*
 * try_lock.c
 *	  Taking table locks ahead of a chore, without waiting.
 *
 * One transaction of the keeper serves every queue, so it must pass over what DDL
 * has locked.  Each function returns false if a lock is busy.  What does not exist
 * needs no lock, and the chore finds that out for itself.
 */
#include "postgres.h"

#include "storage/lmgr.h"
#include "utils/builtins.h"

#include "messaging/dialog.h"

static Oid
storage_of(int32 service_id)
{
	const Service *service = catalog_by_id(TABLE_SERVICE, service_id);
	const Queue *queue = service ? catalog_queue(service->queue) : NULL;

	return queue ? queue->storage : InvalidOid;
}

/* The lock may bring news that the service has moved, which counts as busy. */
static bool
try_lock_queue_of(int32 service_id)
{
	Oid storage = storage_of(service_id);

	return !OidIsValid(storage) || (ConditionalLockRelationOid(storage, RowExclusiveLock) &&
									storage_of(service_id) == storage);
}

bool
try_lock_service(const text *name)
{
	const Service *service = catalog_by_name(TABLE_SERVICE, text_to_cstring(name));

	return service == NULL || try_lock_queue_of(service->named.id);
}

/* Its own queue, and the transmission table if it has used that. */
bool
try_lock_endpoint(const Endpoint *endpoint)
{
	return try_lock_queue_of(endpoint->service_id) &&
		   (!endpoint->has_held ||
			ConditionalLockRelationOid(table_oid(TABLE_TRANSMISSION), RowExclusiveLock));
}
