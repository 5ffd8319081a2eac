-- Like keyed_table, but a reader takes every row of the keys that it locks.

-- name: index
CREATE INDEX ON keyed_queue (key)

-- name: take
keys := ARRAY(
    WITH oldest AS MATERIALIZED (
        SELECT DISTINCT key
        FROM (SELECT key FROM keyed_queue ORDER BY id LIMIT {batch_size} / {per_key}) AS head
    )
    SELECT key FROM oldest WHERE pg_try_advisory_xact_lock(hashtextextended(key, 0)));
WITH taken AS (DELETE FROM keyed_queue WHERE key = ANY (keys) RETURNING *)
