/*
 * outbox.h
 *	  The transmission table: messages on their way to another database, or held.
 *
 * A row with an address is the transmitter's.  A held row has none, and lies in
 * the delayed band.  A row keeps its position as it goes from one to the other.
 *
 * Whoever chooses an address holds RowExclusiveLock on the table from before
 * the choice.  Whoever changes what would be chosen takes it exclusively, and
 * corrects the rows before committing.
 */
#ifndef BROKER_OUTBOX_H
#define BROKER_OUTBOX_H

#include "catalog/routing.h"
#include "store/endpoint.h"
#include "store/row.h"

#define MAX_HOPS 16

#define NO_ROUTE_REASON "No route leads to service \"%s\". Create one."
#define NO_SERVER_REASON \
	"Foreign server \"%s\" does not exist. Create it with FOREIGN DATA WRAPPER broker."

/* outbox.c */
extern Oid outbox_lock(LOCKMODE mode);
extern void outbox_authorize(Waybill *waybill, Oid role);
extern void outbox_address(Envelope *envelope, Waybill *waybill, const Exit *exit);
extern bool outbox_readdress(Cursor *row, const Exit *exit, const char *reason, TimestampTz until);
extern bool outbox_has_rows(const pg_uuid_t *stream, Band band, int64 before);
extern void outbox_send_error(const Envelope *like, int32 code, const char *description);
extern void outbox_tell_far_side(const Endpoint *endpoint, const text *service, int32 code,
								 const char *description);
extern List *outbox_addresses(void);
extern List *addresses_to_probe(void);
extern bool transmitter_has_work(void);
extern const char *outbox_status(const Waybill *waybill);

/* held_message.c */
extern bool held_row_is_shown(const Cursor *row, const char **status);
extern Datum held_message_datum(TupleDesc descriptor, const Message *message, const char *status);

/* exit.c */
extern const Exit *exit_for_post(const char *service, const List *exits, const text *key);
extern const Exit *exit_for_dialog(const pg_uuid_t *handle, const List *exits,
								   const pg_uuid_t *broker);
extern const Exit *exit_for_endpoint(const Endpoint *endpoint, const List *exits,
									 const pg_uuid_t *broker, bool is_first);
extern bool address_is_down(const char *address);
extern bool address_has_stand_in(const char *address);

/* reroute.c */
typedef enum Reroute
{
	REROUTE_HELD,
	REROUTE_UNKEYED, /* away from the addresses that are down */
	REROUTE_ALL		 /* under the exclusive lock */
} Reroute;

extern TimestampTz reroute(Reroute what);

/* placement.c */
extern void placement_fix(const text *service);
extern void placement_write(const char *service, const List *addresses, const List *next);
extern void routes_changed(void);

/* link.c */
typedef struct RowKey
{
	int64 position;
	int16 lane;
} RowKey;

/* A batch that the transmitter has committed itself to */
typedef struct Claimed
{
	int32 link;
	int64 number;
	pg_uuid_t token;
	int count;
	RowKey *rows;
} Claimed;

extern void claim_insert(const Claimed *claim);
extern void claim_delete(int32 link, int64 number);
extern List *claims_of(int32 link);
extern void link_restart(const char *address, Oid owner);
extern void link_update(const char *address, int column, Datum value);

#endif
