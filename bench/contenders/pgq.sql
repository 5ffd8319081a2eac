-- name: schema
pgq

-- name: setup
SELECT {schema}.create_queue({queue});
SELECT {schema}.register_consumer({queue}, 'bench')

-- name: variables
SELECT {schema}.current_event_table({queue}) AS waiting

-- name: stored
ev_data

-- name: payload
{from_text}

-- name: send_call
pgq.insert_event({queue}, 'bench', {to_text})

-- name: send_batch
-- PgQ's documented way to load in bulk.
INSERT INTO {waiting} (ev_time, ev_type, ev_data) SELECT now(), 'bench', unnest({to_text_array})

-- name: publish
-- One tick for all that was sent.
PERFORM {schema}.force_tick({queue});
COMMIT;
PERFORM {schema}.ticker({queue});
COMMIT

-- name: receive_batch
DECLARE
    batch bigint := pgq.next_batch({queue}, 'bench');
BEGIN
    SELECT {tally} INTO bytes FROM pgq.get_batch_events(batch);
    PERFORM pgq.finish_batch(batch);
END

-- name: capture
{schema}.jsontriga({queue})

-- name: analyze
ANALYZE {waiting}
