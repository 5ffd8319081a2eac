-- Receives that are rolled back, under each policy.
\i test/regress/setup.sql

-- A worker holds a group for a moment to write a failure down, so receives here are ready to wait.
CREATE FUNCTION next(top int = NULL) RETURNS text
    RETURN (SELECT string_agg(as_text(message_body), ' ') FROM receive('server_queue', top, '60 s'));

-- Receives and rolls back, a transaction at a time.  Returns what was received, and its attempts.
CREATE PROCEDURE fail(times int, top int = 1, timeout interval = '60 s', INOUT seen text = '') LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1 .. times LOOP
        seen := seen || (SELECT format('[%s]', string_agg(brief(message_type_name, message_body) || ':' || attempts, ' '))
                         FROM receive('server_queue', top, timeout));
        ROLLBACK;
    END LOOP;
END
$$;

-- PSN-1: with handling off, failures are only counted.
SELECT post_batch('server', '{bad}'::text[]);
CALL fail(7);
SELECT next();

-- "hold" sets aside only the failing group, in order, and redrive brings it back.
SELECT alter_queue('server_queue', on_poison => 'hold', max_attempts => 3, retry_delay => '1 h');
CALL dialog('a', '{bad,behind}');
SELECT post_batch('server', '{other}'::text[], key => 'k');
CALL fail(3);
SELECT send(near('a'), 'later');
SELECT take('server_queue'), get_conversation_group('server_queue');
SELECT message_text, attempts FROM server_queue ORDER BY message_sequence_number;
SELECT redrive('server_queue', gen_random_uuid());
CALL await($$ redrive('server_queue') = 1 $$);
SELECT next();

-- An unkeyed post is held alone, even out of a shared row.
SELECT post_batch('server', array_agg(i)) FROM generate_series(1, 1000) i;
SELECT count(*) FROM receive('server_queue', 900);
CALL fail(3);
CALL await($$ take('server_queue') = '(nothing)' AND (SELECT count(*) FROM server_queue) = 1 $$);
CALL await($$ redrive('server_queue', (SELECT message_id FROM server_queue)) = 1 $$);
SELECT next();

-- A held message comes back by itself.
SELECT alter_queue('server_queue', retry_delay => '10 ms');
SELECT post_batch('server', '{bad}'::text[], key => 'k');
CALL fail(3);
SELECT as_text(message_body), attempts FROM receive('server_queue', timeout => '60 s');
SELECT alter_queue('server_queue', retry_delay => '1 h');

-- PSN-3: a rollback to a savepoint is a failure, unless the transaction then consumes the message.
SELECT post_batch('server', '{first,second}'::text[], key => 'k');
BEGIN;
SAVEPOINT s;
SELECT next(1);
ROLLBACK TO s;
COMMIT;
BEGIN;
SAVEPOINT s;
SELECT next();
ROLLBACK TO s;
SELECT as_text(message_body), attempts FROM receive('server_queue', timeout => '60 s');
COMMIT;
SELECT as_text(message_body), attempts FROM receive('server_queue', timeout => '60 s');

-- A failed receive of several groups, or of several unkeyed posts, charges none of them.
SELECT post_batch('server', '{u1,u2}'::text[]);
CALL fail(1, NULL);
SELECT message_text, attempts FROM server_queue ORDER BY 1;
SELECT next(1), next(1);

-- PSN-2: under "disable" empty receives do not count, and a committed one starts the count again.
SELECT alter_queue('server_queue', on_poison => 'disable', reset => '{max_attempts}');
CALL fail(6, timeout => '0');
SELECT post_batch('server', '{one,two}'::text[], key => 'k');
CALL fail(4);
SELECT next(1);
CALL fail(4);

-- PSN-1: the fifth in a row disables the queue, and removes nothing.
CALL fail(1);
SELECT fails($$ receive('server_queue') $$);
CALL await($$ NOT is_receive_enabled FROM service_queues WHERE name = 'server_queue' $$);
SELECT message_text FROM server_queue;
SELECT alter_queue('server_queue', enabled => true);
CALL fail(4);
SELECT next();

-- "dead_letter" moves a post away, and its key carries on.
SELECT alter_queue('server_queue', on_poison => 'dead_letter', max_attempts => 2, retry_delay => '0');
SELECT post('server', 'bad', key => 'k', tag => 't', headers => '{"h": 1}', priority => 7) AS id \gset
SELECT post_batch('server', '{good}'::text[], key => 'k', priority => 7);
CALL fail(2);
CALL await('EXISTS (TABLE dead_letters)');
SELECT queue, reason, message_id = :'id', as_text(message_body), attempts FROM dead_letters;
SELECT next();

-- A redriven post is as it was, and keeps its count of attempts.
SELECT redrive('client_queue', :'id'), redrive('server_queue', :'id'), redrive('server_queue', :'id');
SELECT message_id = :'id', as_text(message_body), service_name, message_type_name, key, tag, headers, priority, attempts
    FROM receive('server_queue', timeout => '60 s');

-- A dialog is ended with an error, and its unread messages follow the bad one.
CALL dialog('b', '{bad,behind}');
CALL fail(2);
CALL await('EXISTS (TABLE dead_letters)');
SELECT as_text(message_body), reason FROM dead_letters ORDER BY queuing_order;
SELECT states('b'), take('client_queue'), take('server_queue');
SELECT redrive('server_queue');
SELECT take('server_queue'), (SELECT count(*) FROM dead_letters);

-- Only a message that failed alone is moved.
SELECT post_batch('server', '{good,bad}'::text[], key => 'k');
CALL fail(2, NULL);
SELECT next(1), next(1), (SELECT count(*) FROM dead_letters);

-- Under "dead_letter" even the first retry waits.
SELECT alter_queue('server_queue', retry_delay => '1 h');
SELECT post_batch('server', '{bad}'::text[]);
CALL fail(2, timeout => '0');
SELECT fails($$ redrive('server_queue', NULL) $$);

-- Purging removes held, waiting and unwritten messages, rolls back, and leaves dialogs open.
CALL await($$ purge('server_queue') = 1 $$);
CALL dialog('c', '{one,two}');
BEGIN;
SELECT post_batch('server', '{three}'::text[], key => 'k');
SELECT purge('server_queue');
ROLLBACK;
SELECT purge('server_queue'), purge('server_queue');
SELECT send(near('c'), 'after');
SELECT message_sequence_number, message_text FROM server_queue;

\i test/regress/teardown.sql
