-- name: send_keyed
PERFORM count(broker.post({service}, body, key => key)) FROM ({keyed_bodies}) AS posts

-- name: create_handler
CREATE FUNCTION handle(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO handled (key, body) VALUES (m.key, m.message_body);
END $$

-- name: drain
SELECT broker.alter_queue({queue}, activation => 'handle', batch_size => {batch_size})
