-- name: create_handler
CREATE TABLE delays (seconds float8);
CREATE FUNCTION note_delay(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    started float8 := date_part('epoch', clock_timestamp());
BEGIN
    INSERT INTO delays VALUES (started - broker.as_text(m.message_body)::float8);
END $$;
SELECT broker.alter_queue('{name}_queue', activation => 'note_delay')

-- name: send_stamps
-- Each body is the time just before its send. The pause lets the consumer fall asleep.
DO $$
DECLARE
    body text;
BEGIN
    FOR sent IN 1 .. {count} LOOP
        body := rpad(date_part('epoch', clock_timestamp())::text, {body_bytes});
        {send_one};
        COMMIT;
        PERFORM pg_sleep(0.002);
    END LOOP;
END $$
