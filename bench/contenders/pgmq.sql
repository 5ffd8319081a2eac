-- pgmq's bodies are jsonb, so each travels as a JSON string.

-- name: setup
SELECT pgmq.create('pgmq_queue')

-- name: send_one
PERFORM pgmq.send('pgmq_queue', to_jsonb({body}::text))

-- name: send_rows
PERFORM count(*) FROM unnest(bodies) AS body, pgmq.send('pgmq_queue', to_jsonb(body))

-- name: send_batch
PERFORM count(*) FROM pgmq.send_batch('pgmq_queue', ARRAY(SELECT to_jsonb(unnest(bodies))))

-- name: receive_one
SELECT octet_length(message ->> 0) INTO bytes FROM pgmq.pop('pgmq_queue')

-- name: receive_batch
DECLARE
    ids bigint[];
BEGIN
    SELECT sum(octet_length(message ->> 0)), array_agg(msg_id) INTO bytes, ids
    FROM pgmq.read('pgmq_queue', 30, {batch_size});
    PERFORM count(*) FROM pgmq.delete('pgmq_queue', ids);
END

-- name: analyze
ANALYZE pgmq.q_pgmq_queue
