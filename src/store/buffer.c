/*
 * buffer.c
 *	  A transaction's sends, collected so that they can share rows.
 *
 * They are written before commit or prepare, when a batch fills, or when the
 * transaction reads them.  Positions and sequence numbers are taken only then,
 * so both roll back with the rows.
 *
 * A write inside a savepoint puts the messages of outer levels under that
 * subtransaction's id.  Such a batch is kept until the subtransaction commits,
 * and written again if it does not.
 */
#include "postgres.h"

#include "access/xact.h"
#include "lib/ilist.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "message/ids.h"
#include "message/message.h"
#include "shmem/position.h"
#include "store/buffer.h"
#include "store/endpoint.h"
#include "store/touch.h"
#include "store/writer.h"

#define BATCH_MESSAGES IDS_PER_BASE
#define BATCH_BYTES (4 * 1024 * 1024)
#define ARENA_BLOCK_BYTES (64 * 1024)
#define RECENT_ENVELOPES 127

/* The rest of a row is hidden while one reader cuts it, so unkeyed posts are spread. */
#define UNKEYED_ROWS_AT_LEAST 16

typedef struct Pending
{
	Message message;
	int envelope; /* its place among the batch's */
	SubTransactionId subtransaction;
	SubTransactionId withdrawn_in; /* invalid unless it was */
} Pending;

typedef struct Batch
{
	dlist_node node;
	MemoryContext context; /* holds the batch itself */
	Pending *messages;
	int count;
	int capacity;
	Size bytes;
	char *arena;
	Size arena_left;
	pg_uuid_t base_id;
	List *envelopes;
	uint16 recent[RECENT_ENVELOPES]; /* places among those */
	const char *last_source;		 /* the last body, as it was given and as it is kept */
	bytea *last_body;
	int put_back_from; /* the range in which messages that were put back lie */
	int put_back_to;
	int search_from;
	SubTransactionId written_in; /* invalid while it is unwritten */
} Batch;

static dlist_head batches = DLIST_STATIC_INIT(batches);
static int64 enqueued_in_transaction;

static void
batch_free(Batch *batch)
{
	dlist_delete(&batch->node);
	MemoryContextDelete(batch->context);
}

static Batch *
batch_create(void)
{
	MemoryContext context =
		AllocSetContextCreate(TopTransactionContext, "broker sends", ALLOCSET_DEFAULT_SIZES);
	Batch *batch = MemoryContextAlloc(context, sizeof(Batch));

	*batch = (Batch){.context = context, .capacity = 8, .base_id = id_new()};
	batch->messages = MemoryContextAlloc(context, batch->capacity * sizeof(Pending));
	dlist_push_tail(&batches, &batch->node);
	return batch;
}

static bytea *
batch_keep_body(Batch *batch, Body body)
{
	Size size = INTALIGN(VARHDRSZ + body.length);

	/* A topic or a multicast gives one body many times. */
	if (body.data == batch->last_source && VARHDRSZ + body.length == VARSIZE(batch->last_body) &&
		memcmp(body.data, VARDATA(batch->last_body), body.length) == 0)
		return batch->last_body;
	if (batch->arena_left < size)
	{
		Size block = Max(size, Min(batch->bytes * 2, ARENA_BLOCK_BYTES));

		batch->arena = MemoryContextAlloc(batch->context, block);
		batch->arena_left = block;
	}
	batch->last_source = body.data;
	batch->last_body = (bytea *) batch->arena;
	SET_VARSIZE(batch->last_body, VARHDRSZ + body.length);
	memcpy(VARDATA(batch->last_body), body.data, body.length);
	batch->arena += size;
	batch->arena_left -= size;
	batch->bytes += size;
	return batch->last_body;
}

static int
batch_keep_envelope(Batch *batch, const Envelope *envelope)
{
	uint16 *recent =
		&batch->recent[(envelope->service_id + envelope->stream.data[11]) % RECENT_ENVELOPES];

	if (batch->envelopes != NIL && envelope_equal(list_nth(batch->envelopes, *recent), envelope))
		return *recent;

	MemoryContext caller = MemoryContextSwitchTo(batch->context);
	Size bytes;

	batch->envelopes = lappend(batch->envelopes, envelope_copy(envelope, &bytes));
	batch->bytes += bytes;
	MemoryContextSwitchTo(caller);
	transaction_touch(envelope->storage)->sent_to = true;
	return *recent = list_length(batch->envelopes) - 1;
}

static int
compare_addresses(const text *a, const text *b)
{
	int a_length = a ? VARSIZE_ANY_EXHDR(a) : 0;
	int b_length = b ? VARSIZE_ANY_EXHDR(b) : 0;

	return a_length != b_length || a_length == 0 ? a_length - b_length
												 : memcmp(VARDATA_ANY(a), VARDATA_ANY(b), a_length);
}

static int
compare_streams(const Envelope *a, const Envelope *b)
{
	if (a == b)
		return 0;
	if (a->storage != b->storage)
		return a->storage < b->storage ? -1 : 1;

	int order = memcmp(&a->stream, &b->stream, UUID_LEN);

	if (order == 0 && a->waybill != NULL && a->lane == b->lane && LANE_IS_UNKEYED(a->lane))
		return compare_addresses(a->waybill->address, b->waybill->address);

	/* A key's messages keep their order across priorities; unkeyed ones have none to keep. */
	return order == 0 && (LANE_IS_UNKEYED(a->lane) ||
						  (a->waybill == NULL && LANE_BAND(a->lane) != LANE_BAND(b->lane)))
			   ? a->lane - b->lane
			   : order;
}

typedef struct Ranked
{
	const Envelope *envelope;
	int place;
} Ranked;

static inline int
compare_ranked(const Ranked *a, const Ranked *b)
{
	int order = compare_streams(a->envelope, b->envelope);

	return order != 0 ? order : a->place - b->place;
}

#define ST_SORT sort_envelopes
#define ST_ELEMENT_TYPE Ranked
#define ST_COMPARE(a, b) compare_ranked(a, b)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Numbers each envelope's stream: by storage, and then in the order in which they first appear. */
static int *
number_envelopes(const Batch *batch)
{
	int envelopes = list_length(batch->envelopes);
	Ranked *ranked = palloc(envelopes * sizeof(Ranked));
	int *stream_of = palloc(envelopes * sizeof(int));
	int *leader_of = palloc(envelopes * sizeof(int));
	int *storage_of = palloc(envelopes * sizeof(int));
	int *next_in_storage = palloc(envelopes * sizeof(int));

	for (int i = 0; i < envelopes; i++)
		ranked[i] = (Ranked){list_nth(batch->envelopes, i), i};
	sort_envelopes(ranked, envelopes);
	for (int i = 0, storage = 0, leader = 0; i < envelopes; i++)
	{
		if (ranked[i].envelope->storage != ranked[storage].envelope->storage)
			storage = i;
		if (compare_streams(ranked[i].envelope, ranked[leader].envelope) != 0)
			leader = i;
		next_in_storage[i] = i;
		storage_of[ranked[i].place] = storage;
		leader_of[ranked[i].place] = ranked[leader].place;
	}
	for (int i = 0; i < envelopes; i++)
		stream_of[i] =
			leader_of[i] == i ? next_in_storage[storage_of[i]]++ : stream_of[leader_of[i]];
	return stream_of;
}

/* Orders the messages by stream, and within each as they were sent. */
static Message *
gather_streams(const Batch *batch, int *count)
{
	int envelopes = list_length(batch->envelopes);
	const int *stream_of = number_envelopes(batch);
	int *starts = palloc0((envelopes + 1) * sizeof(int));
	Message *messages = palloc(batch->count * sizeof(Message));
	const Pending *end = batch->messages + batch->count;

	for (const Pending *pending = batch->messages; pending < end; pending++)
		starts[stream_of[pending->envelope] + 1] +=
			pending->withdrawn_in == InvalidSubTransactionId;
	for (int i = 0; i < envelopes; i++)
		starts[i + 1] += starts[i];
	*count = starts[envelopes];
	for (const Pending *pending = batch->messages; pending < end; pending++)
		if (pending->withdrawn_in == InvalidSubTransactionId)
			messages[starts[stream_of[pending->envelope]]++] = pending->message;
	return messages;
}

static void
number_stream(Message *messages, int count)
{
	const Envelope *envelope = messages[0].envelope;
	int wanted = 0;

	for (int i = 0; i < count; i++)
		wanted += messages[i].sequence == SEQUENCE_NEXT;
	if (wanted == 0)
		return;

	pg_uuid_t sender = envelope->waybill != NULL ? envelope->stream : id_far(envelope->stream);
	int64 next = endpoint_take_sequence(&sender, wanted);

	for (int i = 0; i < count; i++)
		if (messages[i].sequence == SEQUENCE_NEXT)
			messages[i].sequence = next++;
}

/* Takes messages sorted by stream. */
static void
write_storage(Message *messages, int count)
{
	Oid storage = messages[0].envelope->storage;
	int64 first = BATCH_MESSAGES;
	int64 last = 0;
	Writer writer;

	/* This transaction may have dropped the queue since. */
	if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(storage)))
		return;
	for (int i = 0; i < count; i++)
	{
		first = Min(first, messages[i].ordinal);
		last = Max(last, messages[i].ordinal);
	}

	int64 shift = positions_take(storage, (int) (last - first + 1)) - first;
	TimestampTz now = GetCurrentTimestamp();
	Counts *change = tally_change(storage);
	int unkeyed_per_row = (int) Min(enqueued_in_transaction / UNKEYED_ROWS_AT_LEAST, count);

	for (int i = 0; i < count; i++)
	{
		change->enqueued +=
			messages[i].position == 0 && LANE_BAND(messages[i].envelope->lane) == BAND_READY;
		if (messages[i].position == 0)
			messages[i].position = messages[i].ordinal + shift;
		if (messages[i].enqueued_at == 0)
			messages[i].enqueued_at = now;
	}

	transaction_touch(storage)->arrived = true;
	writer_begin(&writer, storage);
	for (int start = 0, end = 0; start < count; start = end)
	{
		const Envelope *envelope = messages[start].envelope;

		while (end < count && compare_streams(envelope, messages[end].envelope) == 0)
			end++;
		number_stream(&messages[start], end - start);

		/* Each of the leases that were put back is likely to end in a transaction of its own. */
		if (LANE_BAND(envelope->lane) == BAND_LEASED)
			writer_add(&writer, &messages[start], end - start, 1, true);
		else
			writer_add(&writer, &messages[start], end - start,
					   LANE_IS_UNKEYED(envelope->lane) && !envelope->waybill ? unkeyed_per_row
																			 : end - start,
					   false);
	}
	writer_finish(&writer);
}

static void
batch_write(Batch *batch)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "broker flush", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	int count;
	Message *messages = gather_streams(batch, &count);

	/* Set first: after an error, a part that was written is rolled back and the whole is redone. */
	batch->written_in = GetCurrentSubTransactionId();
	for (int start = 0, end = 0; start < count; start = end)
	{
		while (end < count && messages[end].envelope->storage == messages[start].envelope->storage)
			end++;
		write_storage(&messages[start], end - start);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/* Frees a written batch if no rollback can undo the write yet spare a message. */
static void
batch_release(Batch *batch, SubTransactionId level)
{
	if (batch->written_in >= level && batch->messages[0].subtransaction >= level)
		batch_free(batch);
}

void
buffer_flush(void)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify (iter, &batches)
	{
		Batch *batch = dlist_container(Batch, node, iter.cur);

		if (batch->count == 0 || batch->written_in != InvalidSubTransactionId)
			continue;
		batch_write(batch);
		batch_release(batch, GetCurrentSubTransactionId());
	}
}

/* Lets a handler's sends to other queues go on collecting while it receives. */
void
buffer_flush_for(Oid storage)
{
	if (!dlist_is_empty(&batches) && transaction_has_sent_to(storage))
		buffer_flush();
}

static Batch *
batch_with_room(void)
{
	if (dlist_is_empty(&batches))
		return batch_create();

	Batch *batch = dlist_tail_element(Batch, node, &batches);

	if (batch->written_in == InvalidSubTransactionId && batch->count < BATCH_MESSAGES &&
		list_length(batch->envelopes) < BATCH_MESSAGES && batch->bytes < BATCH_BYTES)
		return batch;

	/* It outlives a rollback of this write, so a loop of failures does not repeat the write. */
	batch = batch_create();
	buffer_flush();
	return batch;
}

Message *
enqueue(const Envelope *envelope, Body body, int64 sequence)
{
	Batch *batch = batch_with_room();

	if (batch->count == batch->capacity)
	{
		batch->messages = repalloc(batch->messages, 2 * sizeof(Pending) * batch->capacity);
		batch->capacity *= 2;
	}

	Pending *pending = &batch->messages[batch->count];
	bytea *kept = body.data ? batch_keep_body(batch, body) : NULL;

	pending->subtransaction = GetCurrentSubTransactionId();
	pending->withdrawn_in = InvalidSubTransactionId;
	pending->envelope = batch_keep_envelope(batch, envelope);
	pending->message = (Message){.envelope = list_nth(batch->envelopes, pending->envelope),
								 .body = {kept ? VARDATA(kept) : NULL, body.length},
								 .body_value = kept,
								 .id = id_plus(batch->base_id, batch->count),
								 .sequence = sequence,
								 .ordinal = batch->count};
	batch->count++;
	enqueued_in_transaction++;
	return &pending->message;
}

/* Writes a stored message again, in its old place, unless it is withdrawn first. */
void
buffer_put_back(const Message *message)
{
	Message *copy = enqueue(message->envelope, message->body, message->sequence);
	Batch *batch = dlist_tail_element(Batch, node, &batches);

	copy->id = message->id;
	copy->position = message->position;
	copy->enqueued_at = message->enqueued_at;
	copy->attempts = message->attempts;
	copy->forgiven = message->forgiven;
	if (batch->put_back_to == 0)
		batch->put_back_from = copy->ordinal;
	batch->put_back_to = batch->count;
}

/* Takes out again what was just put back.  The result lasts until the next enqueue or flush. */
const Message *
buffer_withdraw(Oid storage, const pg_uuid_t *id, int32 attempts)
{
	Batch *batch = dlist_is_empty(&batches) ? NULL : dlist_tail_element(Batch, node, &batches);

	if (batch == NULL || batch->written_in != InvalidSubTransactionId)
		return NULL;

	int count = Min(batch->put_back_to, batch->count) - batch->put_back_from;

	/* Messages tend to be asked for in order, so each search starts where the last ended. */
	for (int i = 0; i < count; i++)
	{
		Pending *pending =
			&batch->messages[batch->put_back_from + (batch->search_from + i) % count];
		const Message *message = &pending->message;

		if (id_equal(&message->id, id) && message->position != 0 && message->attempts == attempts &&
			message->envelope->storage == storage &&
			pending->withdrawn_in == InvalidSubTransactionId)
		{
			batch->search_from = (batch->search_from + i) % count + 1;
			pending->withdrawn_in = GetCurrentSubTransactionId();
			return message;
		}
	}
	return NULL;
}

static void
batch_roll_back(Batch *batch, SubTransactionId id)
{
	int count = batch->count;

	while (batch->count > 0 && batch->messages[batch->count - 1].subtransaction >= id)
		batch->count--;
	enqueued_in_transaction -= count - batch->count;
	for (int i = batch->put_back_from; i < Min(batch->put_back_to, batch->count); i++)
		if (batch->messages[i].withdrawn_in >= id)
			batch->messages[i].withdrawn_in = InvalidSubTransactionId;
	if (batch->written_in >= id)
		batch->written_in = InvalidSubTransactionId;

	/* The ids that were returned for the lost messages must not name others. */
	if (batch->count < count)
		batch->base_id = id_new();
	if (batch->count == 0 &&
		(batch->bytes >= BATCH_BYTES / 4 || dlist_has_next(&batches, &batch->node)))
		batch_free(batch);
}

/* Subtransaction ids grow, so those from id up are this one's and its children's. */
void
buffer_end_subtransaction(SubTransactionId id, SubTransactionId parent, bool committed)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify (iter, &batches)
	{
		Batch *batch = dlist_container(Batch, node, iter.cur);

		if (committed)
			batch_release(batch, parent);
		else
			batch_roll_back(batch, id);
	}
}

/* The memory goes with the transaction's. */
void
buffer_forget(void)
{
	dlist_init(&batches);
	enqueued_in_transaction = 0;
}
