CREATE EXTENSION broker;

-- Handlers run in the background, so the demo watches for their results.
CREATE PROCEDURE wait_until(condition text) LANGUAGE plpgsql AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + interval '1 min';
    reached boolean;
BEGIN
    LOOP
        EXECUTE 'SELECT ' || condition INTO reached;
        EXIT WHEN reached;
        IF clock_timestamp() > deadline THEN
            RAISE 'gave up waiting until %', condition
                USING DETAIL = coalesce((SELECT max(message) FROM broker.activation_errors),
                                        'No handler has failed.');
        END IF;
        COMMIT;
        PERFORM pg_sleep(0.02);
    END LOOP;
END $$;
