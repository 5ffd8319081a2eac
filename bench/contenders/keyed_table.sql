-- A reader takes those of the oldest rows whose keys it can lock. Since it looks at a prefix of
-- the queue and tries each key once, it cannot pass an earlier row of a key.

-- name: setup
CREATE TABLE {name}_queue (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text COLLATE "C" NOT NULL,
    payload {type}
);
{index}

-- name: stored
payload

-- name: payload
payload

-- name: index
SELECT

-- name: send_keyed
INSERT INTO {name}_queue (key, payload) SELECT key, body FROM ({keyed_bodies}) AS posts

-- name: analyze
ANALYZE {name}_queue;
SET enable_seqscan = off

-- name: create_handler
CREATE FUNCTION handle(key text, payload bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO handled (key, body) VALUES (handle.key, payload);
END $$

-- name: take
WITH oldest AS MATERIALIZED (
    SELECT key, array_agg(id) AS ids
    FROM (SELECT id, key FROM {name}_queue ORDER BY id LIMIT {batch_size}) AS head GROUP BY key
), taken AS (
    DELETE FROM {name}_queue
    WHERE id = ANY (ARRAY(SELECT unnest(ids) FROM oldest
                          WHERE pg_try_advisory_xact_lock(hashtextextended(key, 0))))
    RETURNING *
)

-- name: receive_batch
DECLARE
    keys text[];
BEGIN
    {take}
    SELECT {tally} INTO bytes FROM (TABLE taken ORDER BY id) AS batch;
END

-- name: drain
DO $$
DECLARE
    keys text[];
    calls bigint;
BEGIN
    LOOP
        {take}
        SELECT count(handle(key, payload)) INTO calls FROM (TABLE taken ORDER BY id) AS batch;
        EXIT WHEN calls = 0;
        COMMIT;
    END LOOP;
END $$
