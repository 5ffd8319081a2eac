-- name: create_sought
CREATE TABLE sought (message_id uuid, key text)

-- name: post_and_sample
-- Ten messages to a key. Over all the batches, {batch_size} of them are noted.
WITH posted AS MATERIALIZED (
    SELECT n, key, broker.post('{name}', body, key => key) AS message_id
    FROM unnest(bodies) WITH ORDINALITY AS posts (body, place),
         LATERAL (SELECT (batch - 1) * {batch_size} + place - 1) AS numbered (n),
         concat('customer-', n / 10) AS key
)
INSERT INTO sought SELECT message_id, key FROM posted WHERE n % ({count} / {batch_size}) = 0

-- name: look_up
DO $$
DECLARE
    wanted sought;
    matches bigint;
BEGIN
    FOR wanted IN SELECT * FROM sought ORDER BY random() LOOP
        SELECT count(*) INTO matches FROM broker.find_messages('{name}_queue', {by} => wanted.{by});
        ASSERT matches = {matches}, 'a message is missing';
    END LOOP;
END $$
