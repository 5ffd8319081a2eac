-- What a receive returns, and in what order.
\i test/regress/setup.sql

-- RCV-6, GET-1: nothing there, at once or after a wait.
SELECT take('server_queue'), get_conversation_group('server_queue'), get_conversation_group('server_queue', '5 ms');
SELECT count(*), clock_timestamp() - statement_timestamp() >= '20 ms' FROM receive('server_queue', timeout => '20 ms');
SET statement_timeout = '50 ms';
SELECT count(*) FROM receive('server_queue', timeout => NULL);
RESET statement_timeout;
CALL wait('server_queue', '5 ms');

-- RCV-1, RCV-2, RCV-4: one group, the oldest first, and top never reaches into a second.
CALL dialog('a', '{a1,a2}');
CALL dialog('b', '{b1,b2}');
CALL dialog('c', '{c1,c2}');
SELECT send(near('a'), 'a3');
CALL wait('server_queue');
BEGIN;
SELECT as_text(message_body) FROM receive('server_queue');
SELECT take('server_queue', 10, 1);
SELECT take('server_queue', 0), take('server_queue', max_groups => 0);
SELECT take('server_queue', 3, 2);
SELECT message_text FROM server_queue;
ROLLBACK;

-- RCV-1: the rollback restored them.  GET-1: getting a group removes nothing.
SELECT get_conversation_group('server_queue') = group_of(far('a')), (SELECT count(*) FROM server_queue);

-- RCV-5: by conversation or by group.
SELECT take('server_queue', 1, conversation => far('c')), take('server_queue', conversation_group => group_of(far('b')));
SELECT take('server_queue', conversation => far('b'));
SELECT fails(format('receive(''server_queue'', %s)', arguments)) FROM unnest(ARRAY[
    'conversation => NULL', 'conversation_group => NULL',
    'conversation => gen_random_uuid()', 'conversation_group => gen_random_uuid()',
    $$conversation => near('a')$$, $$conversation_group => group_of(near('a'))$$,
    $$conversation => far('a'), conversation_group => group_of(far('a'))$$,
    'top => -1', 'max_groups => -1', $$timeout => '-1 s'$$]) arguments;
SELECT fails($$ receive(NULL) $$);
SELECT fails($$ receive('dialogs') $$);

-- A WHERE or LIMIT that could drop a received row is refused, wherever the planner finds it.
SELECT fails($$ * FROM receive('server_queue') WHERE priority = 1 $$);
SELECT left(try(query), 5), query FROM unnest(ARRAY[
    $$SELECT * FROM receive('server_queue', 2) LIMIT 1$$,
    $$SELECT * FROM receive('server_queue', NULL) LIMIT 100$$,
    $$SELECT * FROM receive('server_queue') OFFSET 1$$,
    $$SELECT receive('server_queue', 2) LIMIT 1$$,
    $$SELECT * FROM (SELECT * FROM receive('server_queue')) m WHERE key = 'k'$$,
    $$SELECT * FROM receive('server_queue') WITH ORDINALITY WHERE ordinality > 1$$,
    $$SELECT * FROM receive('client_queue', 2) LIMIT 2$$,
    $$SELECT count(*) FROM receive('client_queue', 2) LIMIT 1$$,
    $$WITH m AS MATERIALIZED (SELECT * FROM receive('client_queue')) SELECT * FROM m WHERE key = 'k'$$]) query;

-- So is a join that could.
SELECT fails($$ * FROM receive('server_queue') JOIN dialogs ON label = key $$);
SELECT left(try(query), 5), query FROM unnest(ARRAY[
    $$SELECT FROM receive('server_queue'), dialogs$$,
    $$SELECT FROM receive('server_queue'), generate_series(1, 0)$$,
    $$SELECT FROM receive('server_queue') JOIN (VALUES ('a'), ('b')) v (key) USING (key)$$,
    $$SELECT FROM dialogs LEFT JOIN receive('server_queue') ON label = key$$,
    $$SELECT FROM receive('server_queue') LEFT JOIN dialogs ON label = key WHERE label = 'a'$$,
    $$SELECT FROM receive('server_queue') LEFT JOIN dialogs ON label = key WHERE label IS NULL$$,
    $$SELECT FROM receive('server_queue'), as_text(message_body) t LEFT JOIN dialogs ON label = t WHERE t = 'a'$$,
    $$SELECT FROM receive('server_queue'), LATERAL (SELECT random() WHERE key = 'k') s$$,
    $$SELECT FROM receive('server_queue') WHERE key IN (SELECT label FROM dialogs)$$,
    $$SELECT FROM receive('server_queue') WHERE random() < 0.5$$,
    $$SELECT FROM dialogs WHERE label IN (SELECT key FROM receive('server_queue'))$$,
    $$SELECT FROM (SELECT * FROM receive('server_queue') UNION ALL SELECT * FROM receive('client_queue')) m, dialogs$$,
    $$UPDATE dialogs SET label = tag FROM receive('server_queue') WHERE label = key$$,
    $$MERGE INTO dialogs USING receive('server_queue') ON label = key WHEN MATCHED THEN DELETE$$]) query;
SELECT try(query), query FROM unnest(ARRAY[
    $$SELECT FROM receive('client_queue') LEFT JOIN dialogs ON label = key$$,
    $$SELECT FROM dialogs RIGHT JOIN receive('client_queue') ON label = key$$,
    $$SELECT FROM dialogs FULL JOIN receive('client_queue') ON label = key$$,
    $$SELECT FROM receive('client_queue') CROSS JOIN LATERAL as_text(message_body), clock_timestamp()$$,
    $$SELECT FROM receive('client_queue'), jsonb_array_elements(as_json(message_body))$$,
    $$SELECT FROM receive('client_queue'), XMLTABLE('/a' PASSING as_xml(message_body) COLUMNS b int)$$,
    $$SELECT FROM receive('client_queue'), LATERAL (SELECT send(conversation_handle)) s$$,
    $$SELECT FROM receive('client_queue'), LATERAL (SELECT count(*) FROM dialogs WHERE label = key) s$$,
    $$SELECT FROM receive('client_queue'), (VALUES (1), (2)) v WHERE current_date > '2000-01-01'$$,
    $$SELECT FROM unnest('{client_queue, server_queue}'::regclass[]) q, receive(q) WHERE q::text LIKE 'c%'$$,
    $$SELECT FROM dialogs LEFT JOIN receive('client_queue', conversation => handle) ON true WHERE label = 'none'$$,
    $$WITH m AS (SELECT * FROM receive('client_queue')) SELECT FROM m JOIN dialogs ON label = key$$,
    $$MERGE INTO dialogs USING receive('client_queue') ON label = key WHEN NOT MATCHED THEN INSERT VALUES (key)$$]) query;
SELECT take('server_queue');

-- Messages that share a row come out whole and in order, however the receives cut it.
CREATE TABLE got (n serial, message message);
CREATE PROCEDURE nibble(commits bool) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 0 .. 1000 LOOP
        INSERT INTO got (message) SELECT m FROM receive('server_queue', ('{7,1,100,3,2,250}'::int[])[i % 6 + 1]) m;
        EXIT WHEN NOT FOUND;
        IF commits THEN COMMIT; END IF;
    END LOOP;
END
$$;
CREATE VIEW verdict AS
    SELECT count(*) AS messages, count(DISTINCT (message).message_id) AS ids,
           bool_and(as_text((message).message_body)::int = n) AS in_order,
           bool_and((message).message_sequence_number = n - 1) AS numbered
    FROM got;
SELECT array_agg(i) AS numbers FROM generate_series(1, 2000) i \gset
SELECT send_batch(begin_dialog('client', 'server'), :'numbers'::int[]);
CREATE TABLE peeked AS SELECT message_id, queuing_order, message_body FROM server_queue;
CALL nibble(true);
TABLE verdict;
SELECT count(*) FROM peeked NATURAL JOIN (SELECT (message).* FROM got) m;
TRUNCATE got RESTART IDENTITY;
SELECT post_batch('server', :'numbers'::int[], key => 'k');
CALL nibble(false);
TABLE verdict;
TRUNCATE got RESTART IDENTITY;
SELECT post_batch('server', :'numbers'::int[]);
CALL nibble(true);
TABLE verdict;

-- Bodies around the size of a page and of the send buffer, between small ones.
CREATE TABLE bodies AS
    SELECT n, substr(noise, 1, size) AS body
    FROM unnest('{1,126,127,128,2000,8000,8100,8192,1,70000,5000000,0,1}'::int[]) WITH ORDINALITY s (size, n),
         (SELECT string_agg(sha512(int4send(i)), '') AS noise FROM generate_series(1, 80000) i) source;
SELECT send_batch(near('a'), array_agg(body ORDER BY n)) FROM bodies;
SELECT count(*), bool_and(message_body = body)
    FROM receive('server_queue', NULL) WITH ORDINALITY m FULL JOIN bodies ON n = ordinality;

-- The stricter isolation levels see their own sends.
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT send(near('a'), 'own');
SELECT take('server_queue');
COMMIT;

\i test/regress/teardown.sql
