-- Sending and receiving around savepoints.
\i test/regress/setup.sql

-- SND-1: messages and their numbers roll back together, written out (by a peek) or not.
CALL dialog('a');
BEGIN;
SAVEPOINT s;
SELECT send(near('a'), 'lost');
ROLLBACK TO s;
SELECT states('a');
SELECT send(near('a'), 'one');
SAVEPOINT s;
SELECT send(near('a'), 'lost');
SELECT count(*) FROM server_queue;
ROLLBACK TO s;
SELECT send(near('a'), 'two');
SAVEPOINT deeper;
SELECT send(near('a'), 'three');
RELEASE s;
SAVEPOINT s;
SAVEPOINT deeper;
SELECT count(*) FROM server_queue;
RELEASE deeper;
ROLLBACK TO s;
COMMIT;
SELECT send(near('a'), 'four');
SELECT message_sequence_number, message_text FROM server_queue ORDER BY queuing_order;

-- LCK-4: received messages go back to their places, this transaction's own too.
BEGIN;
SELECT send(near('a'), 'five'), take('server_queue', 1);
SELECT send(near('a'), 'six');
SAVEPOINT s;
SELECT take('server_queue', 2), take('server_queue');
ROLLBACK TO s;
SELECT take('server_queue', 1);
COMMIT;
SELECT take('server_queue');

-- An END that is rolled back gives back the messages that it deleted.
BEGIN;
SELECT send(near('a'), 'seven');
SAVEPOINT s;
SELECT end_conversation(far('a'));
ROLLBACK TO s;
SELECT send(near('a'), 'eight');
COMMIT;
SELECT states('a'), take('server_queue'), take('client_queue');

-- So does a DROP.
BEGIN;
SELECT post_batch('server', '{kept}'::text[]);
SAVEPOINT s;
SELECT drop_queue('server_queue', cascade => true);
ROLLBACK TO s;
COMMIT;
SELECT states('a'), take('server_queue');

-- Batches that overflow the send buffer, by count and by size, on each side of a savepoint.
CREATE FUNCTION batch(first int, count int, width int) RETURNS text[]
    RETURN ARRAY(SELECT rpad(i::text, width) FROM generate_series(first, first + count - 1) i);
CREATE FUNCTION overflow(call text, count int, width int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE call USING batch(1, count, width);
    BEGIN
        EXECUTE call USING batch(-2 * count, 2 * count, width);
        RAISE division_by_zero;
    EXCEPTION WHEN division_by_zero THEN
    END;
    BEGIN
        EXECUTE call USING batch(count + 1, count, width);
    EXCEPTION WHEN division_by_zero THEN
    END;
    RETURN (SELECT concat_ws(' ', count(*), count(DISTINCT message_id), bool_and(as_text(message_body)::int = ordinality),
                             bool_and(message_sequence_number = ordinality - 1))
            FROM receive('server_queue', NULL) WITH ORDINALITY);
END
$$;
CALL dialog('many');
CALL dialog('large');
SELECT overflow($$ SELECT send_batch(near('many'), $1) $$, 17000, 8);
SELECT overflow($$ SELECT send_batch(near('large'), $1) $$, 50, 100000);
SELECT overflow($$ SELECT post_batch('server', $1, key => 'k') $$, 17000, 8);
SELECT overflow($$ SELECT post_batch('server', $1, key => 'k') $$, 50, 100000);
SELECT overflow($$ SELECT post_batch('server', $1) $$, 17000, 8);
SELECT overflow($$ SELECT post('server', body) FROM unnest($1) body $$, 17000, 300);

-- Thousands of subtransactions, a third of which fail, and some of which write the buffer.
CALL dialog('b');
DO $$
BEGIN
    FOR i IN 1 .. 3000 LOOP
        BEGIN
            PERFORM send(near('b'), i);
            IF i % 100 = 0 THEN PERFORM count(*) FROM server_queue; END IF;
            PERFORM 1 / (i % 3);
        EXCEPTION WHEN division_by_zero THEN
        END;
    END LOOP;
END
$$;
SELECT count(*), bool_and(as_text(message_body)::int = ordinality + (ordinality - 1) / 2),
       bool_and(message_sequence_number = ordinality - 1)
    FROM receive('server_queue', NULL) WITH ORDINALITY;

\i test/regress/teardown.sql
