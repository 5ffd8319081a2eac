-- The queue that flat.py fills, and the routines that make and measure its calls.

CREATE EXTENSION broker;
CREATE EXTENSION pg_stat_statements;

SELECT create_queue('inbox', max_attempts => 2, retry_delay => '1 h'), create_queue('far');
SELECT create_service('far', 'far');

CREATE PROCEDURE create_level(priority int) LANGUAGE sql AS $$
    SELECT create_service('at_' || priority, 'inbox');
    SELECT create_priority('at_' || priority, priority, local_service => 'at_' || priority);
$$;

-- The inbox has the initiators, since they can choose their groups.
CREATE FUNCTION open_dialogs(services text[], groups uuid[]) RETURNS TABLE (near text, far text) LANGUAGE plpgsql AS $$
DECLARE
    handles uuid[] := ARRAY(SELECT begin_dialog(s, 'far', related_group => g) FROM unnest(services, groups) u (s, g));
BEGIN
    PERFORM send(handle, place) FROM unnest(handles) WITH ORDINALITY u (handle, place);
    RETURN QUERY WITH received AS MATERIALIZED (SELECT * FROM receive('far', NULL, max_groups => NULL))
        SELECT handles[as_text(message_body)::int]::text, conversation_handle::text
        FROM received WHERE message_type_name = 'DEFAULT' ORDER BY as_text(message_body)::int;
END
$$;

-- Leaves dead rows in each priority's two lanes.  The tags keep the posts from sharing rows.
CREATE PROCEDURE pass_through(queue regclass, service text, count int, priorities int[]) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM post(service, n, key => CASE WHEN n % 2 = 0 THEN 'past' END, tag => n::text,
                 priority => priorities[1 + n / 2 % cardinality(priorities)])
        FROM generate_series(1, count) n;
    COMMIT;
    ASSERT (SELECT count(*) FROM receive(queue, NULL, max_groups => NULL)) = count;
    COMMIT;
END
$$;

-- Two held messages, and behind them only what has come and gone.
CREATE PROCEDURE create_quiet_queue(past int) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM create_queue('quiet');
    PERFORM create_service('quiet', 'quiet');
    PERFORM post('quiet', priority => 5), post('quiet', key => 'held', priority => 5);
    COMMIT;
    PERFORM nack('quiet', message_id, attempts, '1 day') FROM lease('quiet', '1 day', 2, max_groups => 2);
    COMMIT;
    CALL pass_through('quiet', 'quiet', past, '{5}');
END
$$;

-- Messages are written at the commit, which EXPLAIN would miss.  It counts as part of this CALL.
CREATE PROCEDURE perform(calls text[], commits bool, INOUT results jsonb[]) LANGUAGE plpgsql AS $$
DECLARE
    result jsonb;
BEGIN
    results := '{}';
    FOR i IN 1 .. cardinality(calls) LOOP
        EXECUTE format('SELECT to_jsonb(r) FROM %s r', calls[i]) INTO result;
        results[i] := result;
        IF commits THEN COMMIT; ELSE ROLLBACK; END IF;
    END LOOP;
END
$$;

-- Buffers and bytes of WAL so far.  Only the session that is measured is tracked.
CREATE FUNCTION spent() RETURNS bigint[] LANGUAGE sql AS $$
    SELECT ARRAY[coalesce(sum(shared_blks_hit + shared_blks_read), 0), coalesce(sum(wal_bytes), 0)]
    FROM pg_stat_statements(false)
$$;
