-- name: send_keyed
PERFORM count(broker.post('many_keys', body, key => key)) FROM ({keyed_bodies}) AS posts

-- name: create_handler
CREATE FUNCTION handle(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO handled (key, body) VALUES (m.key, m.message_body);
END $$

-- name: drain
SELECT broker.alter_queue('many_keys_queue', activation => 'handle')
