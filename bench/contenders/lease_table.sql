-- With room in each page and no index on visible_at, a lease is a HOT update.

-- name: setup
CREATE TABLE {name}_queue (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    visible_at timestamptz NOT NULL DEFAULT now(),
    attempts int NOT NULL DEFAULT 0,
    payload text
) WITH (fillfactor = 50)

-- name: send_batch
INSERT INTO {name}_queue (payload) SELECT unnest(bodies)

-- name: lease_one
DECLARE
    leased bigint;
    attempt int;
BEGIN
    UPDATE {name}_queue SET visible_at = now() + '30 s', attempts = attempts + 1
    WHERE id = (SELECT id FROM {name}_queue WHERE visible_at <= now()
                ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING id, attempts, octet_length(payload) INTO leased, attempt, bytes;
    COMMIT;
    DELETE FROM {name}_queue WHERE id = leased AND attempts = attempt;
    ASSERT FOUND;
END

-- name: lease_batch
-- The batch's one expiry fences its ack, which spares a join.
DECLARE
    ids bigint[];
    expiry timestamptz := now() + '30 s';
BEGIN
    WITH leased AS (
        UPDATE {name}_queue SET visible_at = expiry, attempts = attempts + 1
        WHERE id = ANY (ARRAY(SELECT id FROM {name}_queue WHERE visible_at <= now()
                              ORDER BY id LIMIT {lease_size} FOR UPDATE SKIP LOCKED))
        RETURNING id, payload
    )
    SELECT array_agg(id), sum(octet_length(payload)) INTO ids, bytes FROM leased;
    COMMIT;
    DELETE FROM {name}_queue WHERE id = ANY (ids) AND visible_at = expiry;
    ASSERT FOUND;
END

-- name: analyze
ANALYZE {name}_queue;
SET enable_seqscan = off
