-- History, find_messages and replay.
\i test/regress/setup.sql

SELECT fails($$replay('server_queue', '-infinity')$$);
SELECT alter_queue('server_queue', history => '1 h'), create_service('other', 'server_queue');

-- Every state is found by key, and each message by its id.
SELECT post_batch('server', '{past, acked, dead, leased, ready}'::text[], key => 'k'), take('server_queue', 1);
SELECT ack('server_queue', message_id, attempts) FROM lease('server_queue');
SELECT nack('server_queue', message_id, attempts, dead_letter_reason => 'No.') FROM lease('server_queue');
SELECT count(*) FROM lease('server_queue', '1 h');
SELECT post('other', 'held', key => 'k') IS NOT NULL;
SELECT nack('server_queue', message_id, attempts, '1 h') FROM lease('server_queue');
SELECT post('server', 'delayed', key => 'k', deliver_at => 'infinity') <> post('server', 'unrelated', key => 'K');
SELECT state, service_name, as_text(message_body), attempts,
       (SELECT array_agg(by_id) FROM find_messages('server_queue', by_key.message_id) by_id) = ARRAY[by_key]
    FROM find_messages('server_queue', key => 'k') by_key ORDER BY queuing_order;
SELECT message_id AS id FROM server_queue WHERE key = 'K' \gset
SELECT (SELECT count(*) FROM find_messages('server_queue')), (SELECT count(*) FROM find_messages('server_queue', :'id', 'K')),
       (SELECT count(*) FROM find_messages('server_queue', :'id', 'k')), (SELECT count(*) FROM find_messages('client_queue', :'id'));
SELECT message_text FROM server_queue ORDER BY queuing_order;

-- A purge spares the history.  A replay empties it, and receiving fills it again.
SELECT purge('server_queue'), replay('server_queue', 'infinity');
BEGIN;
SELECT replay('server_queue', '-infinity');
ROLLBACK;
SELECT replay('server_queue', '-infinity'), replay('server_queue', '-infinity'), take('server_queue');

-- A replay starts from a time of arrival.  It keeps ids, labels and a key's order.
SELECT clock_timestamp() AS since \gset
CREATE TABLE posted AS
    SELECT n, post('server', n, key => nullif(n % 3, 0)::text, tag => (n / 50)::text, priority => n / 7 % 11) AS message_id
    FROM generate_series(1, 600) n;
SELECT count(*) FROM receive('server_queue', NULL, max_groups => NULL);
SELECT count(*), every(state = 'past' AND as_text(message_body)::int = n) FROM posted, find_messages('server_queue', posted.message_id);
SELECT replay('server_queue', :'since');
SELECT count(*), every(as_text(message_body)::int = n AND tag::int = n / 50 AND priority = n / 7 % 11), every(key IS NULL OR n > previous)
    FROM (SELECT *, lag(n, 1, 0) OVER (PARTITION BY key ORDER BY ordinality) AS previous
          FROM receive('server_queue', NULL, max_groups => NULL) WITH ORDINALITY LEFT JOIN posted USING (message_id)) again;

-- A replay counts as an attempt, so an old lease cannot end a new one.  Its messages still share rows.
SELECT clock_timestamp() AS since \gset
SELECT post_batch('server', ARRAY(SELECT generate_series(1, 50)), key => 'again');
SELECT message_id AS id FROM lease('server_queue') \gset
SELECT ack('server_queue', :'id', 0);
SELECT count(*) FROM receive('server_queue', NULL);
SELECT replay('server_queue', :'since');
SELECT 'messages_' || id AS storage FROM queue_def WHERE relation = 'server_queue'::regclass \gset
SELECT message_count, attempts FROM :storage WHERE key = 'again';
SELECT attempts, ack('server_queue', :'id', 0), ack('server_queue', :'id', 1) FROM lease('server_queue');
SELECT purge('server_queue');

-- A receive that is rolled back leaves no history.
SELECT post('server', 'undone') AS id \gset
BEGIN;
SELECT take('server_queue');
ROLLBACK;
SELECT state FROM find_messages('server_queue', :'id');
SELECT purge('server_queue');

-- A dialog's messages come back as posts, without the end of the dialog.
SELECT clock_timestamp() AS since \gset
CALL dialog('a', '{one, two}');
SELECT far('a') AS handle, end_conversation(near('a')) \gset
SELECT take('server_queue'), end_conversation(:'handle');
SELECT replay('server_queue', :'since');
SELECT as_text(message_body), conversation_handle, key = :'handle' FROM receive('server_queue', 9);

-- The lease of a dialog that has ended is not shown.
CALL dialog('b', '{out}');
BEGIN;
SELECT end_conversation(conversation_handle) FROM lease('server_queue');
SELECT count(*) FROM find_messages('server_queue') WHERE state = 'leased';
COMMIT;

-- redrive keeps a held message's attempts, and forgives them.
SELECT post('server', 'held', key => 'forgiven') AS id \gset
SELECT nack('server_queue', message_id, attempts, '1 h') FROM lease('server_queue');
SELECT redrive('server_queue', :'id');
SELECT attempts, forgiven FROM :storage WHERE key = 'forgiven';
SELECT purge('server_queue');

-- History is no reason to refuse a drop, and a dropped service's is not replayed.
SELECT clock_timestamp() AS since \gset
SELECT post('other', 'orphan') IS NOT NULL, take('server_queue');
SELECT drop_service('other'), replay('server_queue', :'since');

-- What a handler takes is kept too, until its time is up.
CREATE FUNCTION handle(m message) RETURNS void LANGUAGE sql AS '';
SELECT create_queue('handled_queue', 'handle', history => '1 h');
SELECT create_service('handled', 'handled_queue');
SELECT post('handled', 'lasting') IS NOT NULL;
CALL await($$state = 'past' FROM find_messages('handled_queue')$$);
SELECT alter_queue('handled_queue', history => '1 ms');
SELECT post('handled', 'brief', key => 'k') IS NOT NULL;
CALL await($$count(*) = 0 FROM find_messages('handled_queue', key => 'k')$$);

SELECT fails(call) FROM unnest(ARRAY[
    $$find_messages('server_queue', NULL)$$, $$find_messages('posted')$$, $$replay('server_queue', NULL)$$,
    $$alter_queue('server_queue', history => '-1 s')$$]) call;

\i test/regress/teardown.sql
