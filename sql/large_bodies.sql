-- Bodies that are compressed or stored out of line come back whole, by every way out.
\i test/regress/setup.sql

CREATE TABLE samples AS
    SELECT row_number() OVER ()::text AS name, convert_to(left(content, size), 'UTF8') AS body
    FROM (SELECT repeat('repeats itself ', 20000) UNION ALL
          SELECT string_agg(encode(sha256(int4send(i)), 'base64'), '') FROM generate_series(1, 7000) i) kinds (content),
         unnest('{0, 100, 1020, 3000, 8100, 9000, 300000}'::int[]) size;
CREATE PROCEDURE post_samples() LANGUAGE sql AS $$ SELECT post('server', body, tag => name) FROM samples $$;
CREATE FUNCTION is_whole(tag text, message_body bytea) RETURNS bool
    RETURN message_body = (SELECT body FROM samples WHERE name = tag);

CALL post_samples();
SELECT count(*), every(is_whole(tag, message_body)) FROM server_queue;
SELECT count(*), every(is_whole(tag, message_body)) FROM find_messages('server_queue');
SELECT count(*), every(is_whole(tag, message_body)) FROM receive('server_queue', NULL);

-- A first body that is large beside work_mem stays in memory, and the rest still come.
SET work_mem = '64 kB';
SELECT count(post('server', body, tag => name))
FROM (SELECT * FROM samples ORDER BY length(body) DESC, name::int DESC) largest_first;
SELECT count(*), every(is_whole(tag, message_body)) FROM receive('server_queue', NULL);
RESET work_mem;

-- A lease and the history write the stored value again.
SELECT alter_queue('server_queue', history => '1 h');
CALL post_samples();
CREATE TABLE leased AS SELECT * FROM lease('server_queue', '1 h', NULL);
SELECT every(nack('server_queue', message_id, attempts)) FROM leased;
SELECT count(*), every(is_whole(tag, message_body)) FROM receive('server_queue', NULL);
SELECT replay('server_queue', '-infinity');
SELECT alter_queue('server_queue', reset => '{history}');

-- What was received outlives its queue's rows, in a table, a variable and a cursor.
DO $$
DECLARE
    m record;
BEGIN
    FOR m IN SELECT tag, message_body FROM receive('server_queue', NULL) LOOP
        COMMIT;
        INSERT INTO leased (tag, message_body) VALUES (m.tag, m.message_body);
    END LOOP;
END
$$;
CALL post_samples();
BEGIN;
DECLARE received CURSOR FOR SELECT is_whole(tag, message_body) FROM receive('server_queue', NULL);
MOVE 1 IN received;
SELECT drop_queue('server_queue', cascade => true);
FETCH ALL received;
COMMIT;
SELECT count(*), every(is_whole(tag, message_body)) FROM leased;

\i test/regress/teardown.sql
