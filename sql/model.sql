-- Random work, with nested rollbacks, checked against a plain table that rolls back with it.
\i test/regress/setup.sql
-- NET-1: whatever happens, each message is received once, and in the order of its dialog or key.

SELECT create_queue('spare_queue', on_poison => 'ignore');
CREATE TABLE model (n serial PRIMARY KEY, stream text NOT NULL, padding int NOT NULL);
CREATE INDEX ON model (stream, n);
CREATE TABLE handles AS SELECT i, begin_dialog('client', 'server') AS handle FROM generate_series(0, 3) i;
CREATE SEQUENCE checked;

CREATE FUNCTION below(bound int) RETURNS int RETURN floor(random() * bound);
CREATE FUNCTION home() RETURNS regclass RETURN (SELECT queue FROM services WHERE name = 'server');
CREATE FUNCTION number(body bytea) RETURNS int RETURN as_text(substr(body, 1, 10))::int;

CREATE FUNCTION bodies(stream text) RETURNS text[] LANGUAGE sql AS $$
    WITH new AS (
        INSERT INTO model (stream, padding)
        SELECT stream, CASE below(30) WHEN 0 THEN below(20000) ELSE below(200) END
        FROM generate_series(0, below(('{1,5,150}'::int[])[below(3) + 1])) RETURNING *)
    SELECT array_agg(rpad(n::text, 10 + padding) ORDER BY n) FROM new
$$;

CREATE PROCEDURE check_receive(top int) LANGUAGE plpgsql AS $$
DECLARE
    expected int := least(top, (SELECT count(*) FROM model));
    m message;
    taken model;
BEGIN
    -- One receive is enough, unless a worker holds a group to write a failure down.
    WHILE expected > 0 LOOP
        FOR m IN SELECT * FROM receive(home(), expected, '60 s', max_groups => NULL) LOOP
            DELETE FROM model WHERE n = number(m.message_body) RETURNING * INTO taken;
            ASSERT length(m.message_body) = 10 + taken.padding, 'repeated or damaged';
            ASSERT NOT EXISTS (SELECT FROM model WHERE stream = taken.stream AND n < taken.n), 'out of order';
            expected := expected - 1;
            PERFORM nextval('checked');
        END LOOP;
        ASSERT FOUND, 'lost';
    END LOOP;
END
$$;

CREATE PROCEDURE work(depth int) LANGUAGE plpgsql AS $$
DECLARE
    choice int;
    which int;
BEGIN
    FOR step IN 0 .. below(6) LOOP
        choice := below(100);
        which := below(4);
        IF choice < 15 THEN
            PERFORM send_batch(handle, bodies('dialog ' || which)) FROM handles WHERE i = which;
        ELSIF choice < 27 THEN
            PERFORM post_batch('server', bodies('key ' || which), key => which::text, priority => below(11));
        ELSIF choice < 39 THEN
            PERFORM post_batch('server', bodies('unkeyed ' || which), priority => which + 3);
        ELSIF choice < 70 THEN
            CALL check_receive(1 + below(('{1,5,50,200}'::int[])[which + 1]));
        ELSIF choice < 73 THEN
            ASSERT (SELECT count(*) FROM (TABLE server_queue UNION ALL TABLE spare_queue) m)
                 = (SELECT count(*) FROM model), 'peeked too few or too many';
        ELSIF choice < 76 THEN
            PERFORM move_conversation(a.conversation_handle, b.conversation_group_id)
                FROM conversation_endpoints a, conversation_endpoints b
                WHERE NOT a.is_initiator AND NOT b.is_initiator ORDER BY random() LIMIT 1;
        ELSIF choice < 77 THEN
            PERFORM alter_service('server', CASE which % 2 WHEN 0 THEN 'server_queue' ELSE 'spare_queue' END::regclass);
        ELSIF depth < 3 THEN
            BEGIN
                CALL work(depth + 1);
                PERFORM 1 / (which % 2);
            EXCEPTION WHEN division_by_zero THEN
            END;
        END IF;
    END LOOP;
END
$$;

SELECT setseed(0.5);
DO $$
BEGIN
    FOR round IN 1 .. 200 LOOP
        CALL work(0);
        IF below(4) = 0 THEN ROLLBACK; ELSE COMMIT; END IF;
    END LOOP;
    CALL check_receive(NULL);
END
$$;
SELECT count(*), currval('checked') > 1000, take(home()) FROM model;

\i test/regress/teardown.sql
