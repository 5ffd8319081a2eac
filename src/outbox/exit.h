/*
 * exit.h
 *	  Choosing among the routes that lead to a service (RTE-7).
 */
#ifndef BROKER_OUTBOX_EXIT_H
#define BROKER_OUTBOX_EXIT_H

#include "catalog/routing.h"
#include "store/endpoint.h"

extern bool address_is_down(const char *address);
extern bool address_has_stand_in(const char *address);
extern const Exit *exit_for_post(const char *service, const List *exits, const text *key);
extern const Exit *exit_for_dialog(const pg_uuid_t *handle, const List *exits,
								   const pg_uuid_t *broker);
extern const Exit *exit_for_endpoint(const Endpoint *endpoint, const List *exits,
									 const pg_uuid_t *broker, bool is_first);

#endif
