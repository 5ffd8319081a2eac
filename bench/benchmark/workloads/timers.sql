-- name: begin_dialog
broker.begin_dialog('{name}_client', '{name}')

-- name: set_distant_timers
DO $$
BEGIN
    FOR batch IN 1 .. {count} / {batch_size} LOOP
        PERFORM count(broker.begin_conversation_timer({begin_dialog}, '1 day'))
        FROM generate_series(1, {batch_size});
        COMMIT;
    END LOOP;
END $$

-- name: set_timer
SELECT (clock_timestamp() + '{timeout}')::text,
       broker.begin_conversation_timer({begin_dialog}, '{timeout}')

-- name: await_timer
SELECT date_part('epoch', clock_timestamp() - '{due}')
FROM broker.receive('{name}_client_queue', timeout => '1 min')
