-- The copies of one post in one queue have ids of their own, however they came to meet.
\i test/regress/setup.sql

SELECT create_topic('news'), create_topic('nested'), create_service('second', 'server_queue'),
       create_service('third', 'server_queue'), create_service('mover', 'client_queue'),
       alter_queue('server_queue', history => '1 h'), alter_queue('client_queue', history => '1 h');
SELECT subscribe('news', 'server'), subscribe('news', 'second'), subscribe('news', 'nested'), subscribe('nested', 'third');

-- What an id finds.  A star marks the copy that has that very id.
CREATE FUNCTION found(id uuid) RETURNS text
    RETURN (SELECT coalesce(string_agg(concat(service_name, ':', state, CASE message_id WHEN id THEN '*' END), ' '
                                       ORDER BY service_name), '(nothing)')
            FROM find_messages('server_queue', id));
CREATE VIEW census AS SELECT count(*) AS messages, count(DISTINCT message_id) AS ids FROM find_messages('server_queue');

-- The post's id finds and cancels them all, and a copy's only that copy.
SELECT post('news', 'one') AS one, post('news', 'two', deliver_at => 'infinity') AS two \gset
SELECT found(:'one'), found(:'two'), * FROM census;
SELECT message_id AS copy FROM server_queue WHERE service_name = 'second' \gset
SELECT found(:'copy'), cancel('server_queue', :'copy'), found(:'one');
SELECT cancel('server_queue', :'one'), cancel('server_queue', :'one'), found(:'one'), found(:'two');
SELECT cancel('server_queue', :'two'), found(:'two');

-- So it does among packed rows, and when the copy that had the id has gone.
CREATE TABLE posted AS SELECT n, post('news', n, key => 'k') AS id FROM generate_series(1, 300) n;
SELECT count(*) FROM receive('server_queue', NULL);
SELECT count(*), every(as_text(message_body)::int = n) FROM posted, find_messages('server_queue', id);
SELECT every(cancel('server_queue', id)) FROM posted;
SELECT state, count(*) FROM find_messages('server_queue') GROUP BY 1;

-- redrive takes all copies.  ack and discard take only the one that is named.
SELECT post('news', 'three') AS three \gset
CREATE TABLE leased AS SELECT service_name, message_id, attempts FROM lease('server_queue', '1 h', 3);
SELECT ack('server_queue', :'three', 0), ack('server_queue', :'three', 0), found(:'three');
SELECT nack('server_queue', message_id, 0, dead_letter_reason => 'No.') FROM leased WHERE service_name = 'second';
SELECT nack('server_queue', message_id, 0, '1 h') FROM leased WHERE service_name = 'third';
SELECT discard('server_queue', :'three'), found(:'three');
SELECT redrive('server_queue', :'three'), found(:'three'), purge('server_queue');

-- A move gives a copy another id if the queue has the post's in any state.
SELECT unsubscribe('news', 'second'), unsubscribe('news', 'nested'), subscribe('news', 'mover');
CREATE TABLE states AS
    SELECT state, post('news', state, key => state, deliver_at => CASE state WHEN 'delayed' THEN 'infinity'::timestamptz END) AS id
    FROM unnest('{past, dead, leased, delayed, ready, gone}'::text[]) state;
SELECT take('server_queue', 1), take('client_queue', 1);
SELECT nack('server_queue', message_id, attempts, dead_letter_reason => 'No.') FROM lease('server_queue');
SELECT (SELECT count(*) FROM lease('server_queue', '1 h')), cancel('server_queue', id) FROM states WHERE state = 'gone';
BEGIN;
SELECT post_batch('news', ARRAY(SELECT generate_series(1, 500)), key => 'unwritten');
SELECT alter_service('mover', 'server_queue');
COMMIT;
SELECT state, found(id) FROM states;
SELECT messages = ids FROM census;
SELECT count(*), every(message_text::int = n) FROM (
    SELECT message_text, row_number() OVER (PARTITION BY service_name ORDER BY queuing_order) AS n
    FROM server_queue WHERE key = 'unwritten') in_order;
SELECT purge('server_queue');

-- So does a post that was held for want of a route, once its service is here.
SELECT unsubscribe('news', 'mover'), create_route('away', 'late', 'nowhere');
SELECT subscribe('news', 'late');
BEGIN;
SELECT post('news', 'four') AS four \gset
SELECT create_service('late', 'server_queue'), drop_route('away');
COMMIT;
CALL await('NOT EXISTS (TABLE transmission_queue)');
SELECT found(:'four');

-- And a dead letter without a queue.  A service that has the post already does not get it again.
SELECT unsubscribe('news', 'late'), subscribe('news', 'nested', filter => '$.body.n > 1'), subscribe('nested', 'server');
BEGIN;
SELECT post('news', '\xff'::bytea) AS five \gset
SELECT redrive('transmission_queue');
COMMIT;
SELECT found(:'five');

\i test/regress/teardown.sql
