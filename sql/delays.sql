-- Posts in time: deliver_at, ttl and cancel.
\i test/regress/setup.sql

CREATE FUNCTION stored() RETURNS text RETURN
    (SELECT coalesce(string_agg(as_text(message_body) || ':' || state, ' ' ORDER BY message_body), '(nothing)')
     FROM find_messages('server_queue'));
CREATE FUNCTION id(body text) RETURNS uuid
    RETURN (SELECT message_id FROM find_messages('server_queue') WHERE as_text(message_body) = body);

-- A time that has passed means now, and any other is kept, however far.  It holds up no key.
SELECT count(post('server', body, key => 'k', deliver_at => at::timestamptz, ttl => '178000000 years')) FROM (VALUES
    ('far', '294276-01-01'), ('never', 'infinity'), ('past', '1999-01-01'), ('always', '-infinity'),
    ('epoch', '2000-01-01 00:00+00')) posts (body, at);
SELECT count(*) FROM server_queue;
SELECT take('server_queue'), stored();
SELECT fails($$drop_queue('server_queue')$$), fails($$drop_service('server')$$);
SELECT cancel('server_queue', id('far')), purge('server_queue'), stored();

-- Delayed posts join their key when due, in the order of their times, and are never early.
SELECT due, post('server', 'late', key => 'k', deliver_at => due + '1 ms', tag => 't', priority => 9) AS id,
       (SELECT count(post('server', n, key => 'k', deliver_at => due)) FROM generate_series(1, 3) n)
    FROM (SELECT clock_timestamp() + '500 ms' AS due) soon \gset
CALL await('count(*) = 4 FROM server_queue');
SELECT as_text(message_body), message_id = :'id', message_enqueue_time >= :'due', tag, priority FROM receive('server_queue', 9);

-- More than the keeper moves in one transaction, from a prepared one.
BEGIN;
SELECT count(post('server', n, key => 'k', deliver_at => clock_timestamp() + '500 ms')) FROM generate_series(1, 2500) n;
PREPARE TRANSACTION 'regress_delays';
COMMIT PREPARED 'regress_delays';
CALL await('count(*) = 2500 FROM server_queue');
SELECT count(*), every(as_text(message_body)::int = ordinality) FROM receive('server_queue', NULL) WITH ORDINALITY;

-- An expired post is never received, though nothing has moved it yet, and holds up no key.
BEGIN;
SELECT count(post('server', body, key => key, ttl => ttl::interval)) FROM (VALUES
    ('k1', 'k', '1 microsecond'), ('k2', 'k', '1 h'), ('u1', NULL, '1 microsecond'), ('u2', NULL, NULL)) posts (body, key, ttl);
SELECT message_text FROM server_queue ORDER BY 1;
SELECT take('server_queue'), stored();
COMMIT;
CALL await('count(*) = 2 FROM dead_letters');
SELECT queue, as_text(message_body), reason FROM dead_letters ORDER BY 2;
SELECT redrive('server_queue'), take('server_queue');

-- The time to live starts when the post is due.
SELECT clock_timestamp() + '100 ms' AS due \gset
SELECT post('server', 'brief', deliver_at => :'due', ttl => '50 ms') IS NOT NULL;
CALL await('EXISTS (TABLE dead_letters)');
SELECT clock_timestamp() >= :'due'::timestamptz + '50 ms', redrive('server_queue'), take('server_queue');

-- Cancelling takes one post from among those that share its row, and rolls back.
SELECT post_batch('server', '{1,2,3,4,5,6}'::int[], key => 'k');
SELECT id('3') AS id \gset
BEGIN;
SELECT cancel('server_queue', id('2')), stored();
ROLLBACK;
SELECT cancel('client_queue', :'id'), cancel('server_queue', :'id'), cancel('server_queue', :'id'),
       cancel('server_queue', id('1')), cancel('server_queue', id('6')), take('server_queue');
SELECT cancel('server_queue', post('server', 'unwritten')), cancel('server_queue', gen_random_uuid()), stored();

-- A dialog's message cannot be cancelled, since that would leave a gap.
CALL dialog('a', '{sent}');
SELECT cancel('server_queue', id('sent')), take('server_queue');

-- Cancelling a post that is held frees its key.
SELECT post_batch('server', '{held, next}'::text[], key => 'k');
SELECT nack('server_queue', message_id, attempts, '1 h') FROM lease('server_queue');
SELECT take('server_queue');
SELECT cancel('server_queue', id('held'));
SELECT take('server_queue');

SELECT fails(call) FROM unnest(ARRAY[
    $$post('server', ttl => '0')$$, $$post('server', ttl => '-1 s')$$, $$post('server', ttl => '1 day -25 h')$$,
    $$cancel('server_queue', NULL)$$, $$cancel('dialogs', gen_random_uuid())$$]) call;

-- A dropped service takes its delayed and leased posts along.
SELECT create_service('other', 'server_queue'), post('other', 'delayed', deliver_at => 'infinity') IS NOT NULL,
       post('other', 'leased') IS NOT NULL;
SELECT count(*) FROM lease('server_queue');
SELECT drop_service('other', cascade => true), stored();

\i test/regress/teardown.sql
