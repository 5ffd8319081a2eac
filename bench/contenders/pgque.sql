-- PgQ's design in PL/pgSQL, used through the functions that PgQue adds.

-- name: schema
pgque

-- name: stored
payload

-- name: send_call
pgque.send({queue}, {to_text})

-- name: send_batch
PERFORM pgque.send_batch({queue}, {to_text_array})

-- name: receive_batch
-- An ack covers the whole batch, so the limit must not cut it short.
DECLARE
    batch bigint;
BEGIN
    SELECT {tally}, min(batch_id) INTO bytes, batch
    FROM pgque.receive({queue}, 'bench', 2147483647);
    PERFORM pgque.ack(batch) WHERE batch IS NOT NULL;
END
