-- The ledgers, and the routines that write them in the transactions that they describe.
--
-- A message's body spells its number, which is its batch's random token times 10,000 plus its
-- place in the batch.  A ledger row stands for a run of consecutive numbers.

CREATE EXTENSION broker;

-- Whoever holds a stream's row sends next, which gives the stream an order to be checked.
-- Several streams share each key, so that its posters overlap.
CREATE TABLE stream (
    id serial PRIMARY KEY,
    service text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('dialog', 'keyed', 'unkeyed')),
    key text,
    handle uuid,
    length bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 20);

CREATE TABLE sent (token bigint PRIMARY KEY, service text, stream int, kind text, start bigint, count int);
CREATE TABLE consumed (turn bigserial, service text, first bigint, count int, is_cancelled bool DEFAULT false);

-- A reader locks its group's row here too, and so notices another.
CREATE TABLE witness (group_id uuid PRIMARY KEY, leased_until timestamptz) WITH (fillfactor = 20);

CREATE FUNCTION body(number bigint) RETURNS bytea
    RETURN broker.to_bytes(rpad(number::text, CASE WHEN number % 1009 = 0 THEN 9000 ELSE 18 + number % 23 END::int, '.'));
CREATE FUNCTION number(body bytea) RETURNS bigint RETURN broker.as_text(substr(body, 1, 18))::bigint;

-- Goes to the log, which no rollback erases.
CREATE FUNCTION violation(kind text, detail text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE WARNING 'violation: %: %', kind, detail;
END
$$;

CREATE FUNCTION fail(chance float8) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF random() < chance THEN
        RAISE 'failing on purpose' USING ERRCODE = 'TT000';
    END IF;
END
$$;

CREATE FUNCTION send(target text, token bigint, count int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    s stream;
    bodies bytea[] := ARRAY(SELECT body(token * 10000 + i) FROM generate_series(0, count - 1) i);
BEGIN
    SELECT * INTO s FROM stream WHERE service = target ORDER BY random() LIMIT 1 FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    ELSIF s.kind = 'dialog' THEN
        s.handle := coalesce(s.handle, broker.begin_dialog('origin', target));
        PERFORM broker.send_batch(s.handle, bodies);
    ELSIF count < 10 THEN
        PERFORM broker.post(target, b, key => s.key, priority => (token % 3)::int + 4) FROM unnest(bodies) b;
    ELSE
        PERFORM broker.post_batch(target, bodies, key => s.key, priority => (token % 3)::int + 4);
    END IF;
    INSERT INTO sent VALUES (token, target, s.id, s.kind, s.length, count);

    IF s.kind = 'dialog' AND token % 10 = 0 THEN
        PERFORM broker.end_conversation(s.handle);
        UPDATE stream SET id = DEFAULT, handle = NULL, length = 0 WHERE id = s.id;
    ELSE
        UPDATE stream SET handle = s.handle, length = length + count WHERE id = s.id;
    END IF;
END
$$;

CREATE FUNCTION attest(messages broker.message[], lease_end timestamptz = NULL) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    g uuid;
    w witness;
BEGIN
    FOR g IN SELECT DISTINCT conversation_group_id FROM unnest(messages) WHERE conversation_group_id IS NOT NULL LOOP
        SELECT * INTO w FROM witness WHERE group_id = g FOR UPDATE SKIP LOCKED;
        IF NOT FOUND THEN
            INSERT INTO witness VALUES (g, lease_end) ON CONFLICT DO NOTHING;
            IF NOT FOUND THEN
                PERFORM violation('two readers', format('another transaction has group %s', g));
            END IF;
        ELSIF w.leased_until > clock_timestamp() THEN
            PERFORM violation('two readers', format('group %s is leased until %s', g, w.leased_until));
        ELSIF lease_end IS NOT NULL THEN
            UPDATE witness SET leased_until = lease_end WHERE group_id = g;
        END IF;
    END LOOP;
END
$$;

CREATE FUNCTION note(messages broker.message[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    run record;
BEGIN
    FOR run IN
        SELECT service_name, min(number) AS first, count(*), bool_and(message_body = body(number)) AS is_intact,
               ended, error
        FROM (SELECT service_name, message_body, ordinality,
                     CASE message_type_name WHEN 'DEFAULT' THEN number(message_body) END AS number,
                     CASE WHEN message_type_name <> 'DEFAULT' THEN conversation_handle END AS ended,
                     CASE message_type_name WHEN broker.error_type() THEN message_body END AS error
              FROM unnest(messages) WITH ORDINALITY OFFSET 0) m
        GROUP BY number - ordinality, number / 10000, service_name, ended, error ORDER BY min(ordinality)
    LOOP
        IF run.error IS NOT NULL THEN
            PERFORM violation('broken dialog', broker.as_text(run.error));
        ELSIF NOT run.is_intact THEN
            PERFORM violation('damaged', format('among the %s from %s', run.count, run.first));
        ELSIF run.service_name <> 'remote' AND run.ended IS NULL
              AND NOT EXISTS (SELECT FROM sent WHERE token = run.first / 10000) THEN
            PERFORM violation('uncommitted', format('%s was seen', run.first));
        END IF;
        IF run.ended IS NOT NULL THEN
            PERFORM broker.end_conversation(run.ended);
        ELSE
            INSERT INTO consumed (service, first, count) VALUES (run.service_name, run.first, run.count);
        END IF;
    END LOOP;
END
$$;

CREATE FUNCTION consume(queue regclass, top int, max_groups int, timeout interval) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    messages broker.message[] := ARRAY(SELECT m FROM broker.receive(queue, top, timeout, max_groups => max_groups) m);
BEGIN
    PERFORM attest(messages), note(messages);
    RETURN cardinality(messages);
END
$$;

CREATE FUNCTION borrow(queue regclass, top int, max_groups int, duration interval, timeout interval)
RETURNS broker.message[] LANGUAGE plpgsql AS $$
DECLARE
    lease_end timestamptz := clock_timestamp() + duration;
    messages broker.message[] := ARRAY(SELECT m FROM broker.lease(queue, duration, top, timeout, max_groups) m);
BEGIN
    PERFORM attest(messages, lease_end);
    RETURN nullif(messages, '{}');
END
$$;

-- Acknowledges the first few and gives the rest back, or does neither if the lease is over.
CREATE FUNCTION settle(queue regclass, messages broker.message[], done int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM fail(1) FROM unnest(messages) WITH ORDINALITY
        WHERE NOT CASE WHEN ordinality <= done THEN broker.ack(queue, message_id, attempts)
                       ELSE broker.nack(queue, message_id, attempts, '0') END;
    UPDATE witness SET leased_until = NULL WHERE group_id IN (SELECT conversation_group_id FROM unnest(messages));
    PERFORM note(messages[:done]);
END
$$;

CREATE FUNCTION cancel(queue regclass, key text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    m broker.found_message;
BEGIN
    SELECT * INTO m FROM broker.find_messages(queue, key => key) ORDER BY random() LIMIT 1;
    IF FOUND AND broker.cancel(queue, m.message_id) THEN
        INSERT INTO consumed VALUES (DEFAULT, m.service_name, number(m.message_body), 1, true);
    END IF;
END
$$;

CREATE FUNCTION check_queue(queue regclass) RETURNS void LANGUAGE sql AS $$
    SELECT violation('inconsistent queue', format('%s: %s', queue, problem)) FROM broker.check_queue(queue) problem
$$;

CREATE FUNCTION storage_of(queue regclass) RETURNS regclass
    RETURN (SELECT format('broker.messages_%s', id) FROM broker.visible_queues WHERE relation = queue)::regclass;

-- Pairs the oldest message that nothing blocks with each reader that is in a call, if all of those sleep.
-- SQL cannot see group locks, but their holders have the storage locked too, and sleepers do not.
CREATE FUNCTION overlooked(queue regclass) RETURNS SETOF text LANGUAGE sql AS $$
    WITH reader AS (SELECT * FROM pg_stat_activity WHERE state = 'active' AND query LIKE '/* sleeper */%'),
         message AS (SELECT * FROM broker.find_messages(queue)),
         blocked AS (SELECT conversation_group_id FROM message WHERE state IN ('leased', 'held'))
    SELECT format('message %s, attempt %s, beside process %s in its call of %s', message_id, attempts, pid, query_start)
    FROM reader, (SELECT * FROM message m
                  WHERE state = 'ready'
                    AND NOT EXISTS (SELECT FROM blocked b WHERE b.conversation_group_id = m.conversation_group_id)
                  ORDER BY queuing_order LIMIT 1) oldest
    WHERE NOT EXISTS (SELECT FROM reader WHERE wait_event_type IS DISTINCT FROM 'Extension')
      AND NOT EXISTS (SELECT FROM pg_locks WHERE relation = (SELECT storage_of(queue)) AND mode = 'RowExclusiveLock')
$$;

CREATE FUNCTION handle_one(m broker.message) RETURNS void LANGUAGE sql
    AS $$ SELECT attest(ARRAY[m]), note(ARRAY[m]), fail(0.01) $$;

CREATE FUNCTION handle_many(messages broker.message[]) RETURNS void LANGUAGE sql
    AS $$ SELECT attest(messages), note(messages), fail(0.01) $$;

CREATE PROCEDURE handle_in_loop() LANGUAGE plpgsql AS $$
BEGIN
    FOR round IN 1 .. 4 LOOP
        EXIT WHEN consume('looped', 500, 2, '10 ms') = 0;
        IF random() < 0.05 THEN ROLLBACK; ELSE COMMIT; END IF;
    END LOOP;
END
$$;

-- The initiators get only EndDialog, which their reader deals with.
CREATE FUNCTION handle_reply(m broker.message) RETURNS void LANGUAGE sql
    AS $$ SELECT violation('broken dialog', broker.as_text(m.message_body)) WHERE m.message_type_name <> broker.end_dialog_type() $$;

CREATE PROCEDURE create_service(name text, activation text = NULL, batch_size int = 10) LANGUAGE sql AS $$
    SELECT broker.create_queue(name, activation, max_readers => 2, batch_size => batch_size, retry_delay => '5 ms',
                               system_messages => name = 'origin');
    SELECT broker.create_service(name, name::regclass);
$$;

CREATE PROCEDURE create_streams(service text) LANGUAGE sql AS $$
    INSERT INTO stream (service, kind, key)
    SELECT service, kind, CASE kind WHEN 'keyed' THEN (i % 4)::text END
    FROM (VALUES ('dialog', 6), ('keyed', 10), ('unkeyed', 4)) v (kind, count), generate_series(1, count) i
$$;

-- Does to the queue "polled" what a faulty broker might, behind the ledgers' back.
CREATE PROCEDURE plant(fault text, token bigint) LANGUAGE plpgsql AS $$
DECLARE
    places int[] := CASE fault WHEN 'loss' THEN '{0,2}' WHEN 'duplicate' THEN '{0,1,1,2}'
                               WHEN 'swap' THEN '{0,2,1}' ELSE '{0,1,2}' END;
BEGIN
    PERFORM broker.post('polled', body(token * 10000 + i), key => fault) FROM unnest(places) i;
    IF fault <> 'rollback' THEN
        INSERT INTO sent VALUES (token, 'polled', nextval('stream_id_seq'), 'keyed', 0, 3);
    END IF;
    IF fault = 'overlap' THEN
        INSERT INTO witness SELECT DISTINCT conversation_group_id, 'infinity'::timestamptz FROM polled WHERE key = fault;
    END IF;
END
$$;

-- Removes a message in a way that shared memory does not hear of.
CREATE PROCEDURE tamper() LANGUAGE plpgsql AS $$
BEGIN
    CALL create_service('tampered');
    PERFORM broker.post('tampered');
    COMMIT;
    PERFORM * FROM broker.queue_stats WHERE queue = 'tampered'::regclass;
    COMMIT;
    EXECUTE format('DELETE FROM %s', storage_of('tampered'));
    COMMIT;
    PERFORM check_queue('tampered');
END
$$;
