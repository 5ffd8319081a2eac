/*
 * request.c
 *	  A link's requests, which wait to be sent until the transmitter has committed.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "transport/request.h"
#include "transport/wire.h"

/* The message lies in memory that outlasts the transaction. */
void
sender_request(Sender *sender, const StringInfoData *message, Request request)
{
	MemoryContext caller = MemoryContextSwitchTo(sender->context);

	Assert(IsTransactionState() && sender->state >= LINK_IS_GREETING);
	request.bytes = message->len;
	sender->requests =
		lappend(sender->requests, memcpy(palloc(sizeof(request)), &request, sizeof(request)));
	MemoryContextSwitchTo(MessageContext);
	sender->unsent =
		lappend(sender->unsent, memcpy(palloc(sizeof(*message)), message, sizeof(*message)));
	MemoryContextSwitchTo(caller);
}

void
sender_begin_request(const Sender *sender, StringInfo message, RequestKind kind)
{
	MemoryContext caller = MemoryContextSwitchTo(MessageContext);

	wire_begin_request(message, kind, &sender->chain);
	MemoryContextSwitchTo(caller);
}
