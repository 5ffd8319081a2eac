-- name: setup
SELECT pgq.create_queue('pgq_queue');
SELECT pgq.register_consumer('pgq_queue', 'bench')

-- name: variables
SELECT pgq.current_event_table('pgq_queue') AS event_table

-- name: send_call
pgq.insert_event('pgq_queue', 'bench', {body})

-- name: send_batch
-- PgQ's documented way to load in bulk.
INSERT INTO {event_table} (ev_time, ev_type, ev_data) SELECT now(), 'bench', unnest(bodies)

-- name: publish
-- One tick for all that was sent: a single large batch is PgQ's best case.
PERFORM pgq.force_tick('pgq_queue');
COMMIT;
PERFORM pgq.ticker('pgq_queue')

-- name: receive_batch
DECLARE
    batch bigint := pgq.next_batch('pgq_queue', 'bench');
BEGIN
    SELECT sum(octet_length(ev_data)) INTO bytes FROM pgq.get_batch_events(batch);
    PERFORM pgq.finish_batch(batch);
END

-- name: capture
pgq.jsontriga('pgq_queue')

-- name: analyze
ANALYZE {event_table}
