-- Like keyed_table, but a reader takes every row of the keys that it locks.

-- name: index
CREATE INDEX ON {name}_queue (key)

-- name: take
keys := ARRAY(
    WITH oldest AS MATERIALIZED (
        SELECT DISTINCT key
        FROM (SELECT key FROM {name}_queue ORDER BY id LIMIT {batch_size} / {per_key}) AS head
    )
    SELECT key FROM oldest WHERE pg_try_advisory_xact_lock(hashtextextended(key, 0)));
WITH taken AS (DELETE FROM {name}_queue WHERE key = ANY (keys) RETURNING *)
