-- Queues as relations, and their options.
\i test/regress/setup.sql

-- QUE-1, CAT-3: the defaults.
SELECT create_queue('q');
CREATE VIEW options AS
    SELECT is_receive_enabled, is_retention_enabled, is_poison_message_handling_enabled,
           is_activation_enabled, activation_procedure, execute_as_principal_id, max_readers,
           on_poison, max_attempts, batch_size, extract(epoch FROM retry_delay)::int
    FROM service_queues WHERE name = 'q';
TABLE options;

-- QUE-1: SELECT peeks, and nothing else is allowed.
SELECT create_service('s', 'q');
SELECT post_batch('s', ARRAY['text'::bytea, '\xff00', '', NULL]);
SELECT message_body, message_text FROM q ORDER BY queuing_order;
SELECT left(try(statement), 5) FROM unnest(ARRAY[
    'INSERT INTO q (status) VALUES (1)', 'UPDATE q SET status = 0', 'DELETE FROM q', 'TRUNCATE q']) statement;
SELECT count(*) FROM q;

-- ACT-1, ACT-5: the routine's name is stored qualified, and adding it leaves the status alone.
CREATE PROCEDURE reader() LANGUAGE sql AS '';
SELECT alter_queue('q', activation_enabled => false, max_readers => 32767, batch_size => 7);
SELECT alter_queue('q', activation => 'reader', retry_delay => '1 min');
TABLE options;
SELECT alter_queue('q', reset => '{activation,max_readers,retry_delay}');
TABLE options;
SELECT fails(format('create_queue(''x'', %s)', option)) FROM unnest(ARRAY[
    'max_readers => -1', 'max_readers => 32768', 'max_readers => NULL', 'batch_size => 0',
    'max_attempts => 0', $$retry_delay => '-1 s'$$, $$on_poison => 'panic'$$,
    $$execute_as => 'regress_nobody'$$, $$tablespace => 'nowhere'$$, $$activation => 'near'$$]) option;
SELECT create_queue('later', activation => 'not_written_yet');
SELECT create_queue('q', if_not_exists => true, max_readers => 2);
SELECT fails($$ create_queue('q') $$);
SELECT fails($$ create_queue('dialogs', if_not_exists => true) $$);
SELECT fails($$ drop_queue('dialogs') $$);

-- QUE-2: a disabled queue takes arrivals and lets its services send; only receiving stops.
SELECT alter_queue('server_queue', enabled => false);
CALL dialog('a', '{one}');
SELECT send(far('a'), 'reply'), post('server', 'two') IS NOT NULL;
SELECT fails($$ receive('server_queue') $$);
SELECT fails($$ get_conversation_group('server_queue') $$);
SELECT count(*), take('client_queue') FROM server_queue;
SELECT alter_queue('server_queue', enabled => true);
SELECT take('server_queue');

-- A queue keeps working under a new name, and in a new schema.
CREATE SCHEMA elsewhere;
ALTER VIEW q RENAME TO renamed;
ALTER VIEW renamed SET SCHEMA elsewhere;
SELECT service_queue_name, queue FROM services WHERE name = 's';
SELECT take('elsewhere.renamed', 1);

-- DDL-2: unread messages are dropped only with cascade.
SELECT fails($$ drop_service('s') $$);
SELECT fails($$ drop_queue('elsewhere.renamed') $$);
SELECT try('DROP VIEW elsewhere.renamed');
BEGIN;
SELECT drop_queue('elsewhere.renamed', cascade => true);
ROLLBACK;
SELECT count(*) FROM elsewhere.renamed;

-- Dropping the relation removes the services and the storage, even with posts not yet written.
SELECT count(*) AS tables FROM pg_tables WHERE schemaname = 'broker' \gset
BEGIN;
SELECT post('s', 'unwritten') IS NOT NULL;
DROP SCHEMA elsewhere CASCADE;
COMMIT;
DROP VIEW later;
SELECT :tables - count(*) FROM pg_tables WHERE schemaname = 'broker';
SELECT fails($$ post('s') $$);

\i test/regress/teardown.sql
