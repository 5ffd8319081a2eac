-- Each of these adds a batch.

-- name: add_messages
{send_batch}

-- name: add_dialogs
PERFORM count(broker.send(broker.begin_dialog('{name}_client', '{name}'), body))
FROM unnest(bodies) AS body

-- name: add_services
PERFORM count(broker.create_service(concat('service_', batch, '_', n), {queue}))
FROM generate_series(1, {batch_size}) AS n

-- name: repeat
DO $$
DECLARE
    turns int := 0;
    deadline timestamptz := clock_timestamp() + '{seconds} s';
BEGIN
    LOOP
        {probe};
        COMMIT;
        turns := turns + 1;
        EXIT WHEN clock_timestamp() >= deadline;
    END LOOP;
    PERFORM set_config('bench.turns', turns::text, false);
END $$

-- name: peek_at_ten
PERFORM * FROM {waiting} LIMIT 10

-- name: peek_at_all
ASSERT (SELECT count(message_body) FROM {waiting}) = {count}

-- name: find_endpoint
ASSERT (SELECT count(state) FROM broker.conversation_endpoints
        WHERE conversation_handle = '{handle}') = 1

-- name: list_endpoints
ASSERT (SELECT count(state) FROM broker.conversation_endpoints WHERE NOT is_initiator) >= {count}

-- name: list_groups
ASSERT (SELECT count(*) FROM broker.conversation_groups) >= {count}

-- name: find_service
ASSERT (SELECT count(*) FROM broker.services WHERE name = '{name}') = 1

-- name: list_services
ASSERT (SELECT count(*) FROM broker.services) >= {count}

-- name: alter_queue
PERFORM broker.alter_queue({queue}, max_attempts => 5 + turns % 2)

-- name: create_and_drop
PERFORM broker.create_queue('passing_queue');
PERFORM broker.create_service('passing', 'passing_queue');
COMMIT;
PERFORM broker.drop_service('passing');
PERFORM broker.drop_queue('passing_queue')

-- name: drop_queue
SELECT broker.drop_queue({queue}, cascade => true)
