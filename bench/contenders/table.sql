-- name: setup
CREATE TABLE table_queue (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, payload text)

-- name: send_one
INSERT INTO table_queue (payload) VALUES ({body})

-- name: send_batch
INSERT INTO table_queue (payload) SELECT unnest(bodies)

-- name: send_rows
{send_batch}

-- name: receive_one
DELETE FROM table_queue
WHERE id = (SELECT id FROM table_queue ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING octet_length(payload) INTO bytes

-- name: receive_batch
WITH received AS (
    DELETE FROM table_queue
    WHERE id = ANY (ARRAY(SELECT id FROM table_queue ORDER BY id LIMIT {batch_size}
                          FOR UPDATE SKIP LOCKED))
    RETURNING payload
)
SELECT sum(octet_length(payload)) INTO bytes FROM received

-- name: analyze
ANALYZE table_queue
