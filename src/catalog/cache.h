/*
 * cache.h
 *	  Each backend's cache of definitions.
 */
#ifndef BROKER_CATALOG_CACHE_H
#define BROKER_CATALOG_CACHE_H

#include "catalog/definitions.h"

/*
 * Changes whenever something that a call has checked may no longer hold: a
 * definition, a privilege, or a lock of this transaction.
 */
extern uint64 checks_epoch;

/* Lookups return NULL for an unknown object */
extern void catalog_init(void);
extern uint64 catalog_generation(void);
extern const void *catalog_by_name(TableId table, const char *name);
extern const void *catalog_by_id(TableId table, int32 id);
extern const Queue *catalog_queue(Oid relation);
extern const List *catalog_all(TableId table);
extern const List *catalog_services_of(Oid queue);
extern const List *catalog_placements(const char *service);
extern const List *catalog_subscriptions(const char *topic);

#endif
