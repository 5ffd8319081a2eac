-- name: create_handled
CREATE TABLE handled (turn bigserial, handled_at timestamptz DEFAULT clock_timestamp(), body text)

-- name: drain
DO $$
DECLARE
    body text := repeat('x', {body_bytes});
BEGIN
    SET synchronous_commit = {durable_commit};
    FOR n IN 1 .. {count} LOOP
        {take};
        INSERT INTO handled (body) VALUES (body);
        COMMIT;
    END LOOP;
END $$

-- name: take
{delete_one} RETURNING payload INTO STRICT body

-- name: limit.send_batch
NULL

-- name: limit.take
NULL

-- name: broker.drain
CREATE FUNCTION handle(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO handled (body) VALUES (broker.as_text(m.message_body));
END $$;
SELECT broker.alter_queue({queue}, activation => 'handle', synchronous_commit => {durable_commit})
