-- Leases whose dialog is ended, and dead letters that are leased again.
\i test/regress/setup.sql

CREATE TABLE leased (body text, message_id uuid, attempts int);
CREATE FUNCTION hire(queue regclass = 'server_queue') RETURNS text LANGUAGE sql AS $$
    WITH new AS (INSERT INTO leased SELECT as_text(message_body), message_id, attempts
                 FROM lease(queue, '1 h', NULL, '0', NULL) RETURNING *)
    SELECT coalesce(string_agg(body || '/' || attempts, ' '), '(nothing)') FROM new $$;
CREATE FUNCTION id(body text) RETURNS uuid RETURN (SELECT DISTINCT message_id FROM leased l WHERE l.body = id.body);
CREATE FUNCTION done(body text, attempts int = 0) RETURNS bool RETURN ack('server_queue', id(body), attempts);
SELECT alter_queue('server_queue', history => '1 h', retention => true);

-- END-1: the transaction that ends a dialog can still settle its leases, once.  A later one cannot.
CALL dialog('a', '{a1, a2, a3}');
SELECT hire();
BEGIN;
SELECT end_conversation(far('a'));
SELECT done('a1'), done('a1'), nack('server_queue', id('a2'), 0), extend_lease('server_queue', id('a3'), 0, '2 h');
COMMIT;
SELECT done('a2'), done('a2', 1), done('a3'), (SELECT count(*) FROM server_queue);
SELECT as_text(message_body), state FROM find_messages('server_queue');

-- The same for a lease that began in that transaction, and for an endpoint that END removes.
SELECT take('client_queue'), end_conversation(near('a'));
CALL dialog('b', '{b1}');
SELECT take('server_queue'), send(far('b'), 'reply'), end_conversation(far('b'));
BEGIN;
CREATE TABLE replies AS SELECT * FROM lease('client_queue', '1 h', 9);
SELECT end_conversation(near('b')), states('b');
SELECT ack('client_queue', message_id, attempts) FROM replies;
COMMIT;

-- An END that is rolled back leaves the leases.
CALL dialog('c', '{c1, c2}');
SELECT hire();
BEGIN;
SAVEPOINT before;
SELECT end_conversation(far('c'));
ROLLBACK TO before;
COMMIT;
SELECT done('c1');
BEGIN;
SAVEPOINT before;
SELECT end_conversation(far('c'));
RELEASE before;
COMMIT;
SELECT done('c2');

-- A lease that is buried behind its dialog's poison is over for good.
CALL dialog('d', '{d1, d2}');
SELECT hire();
SELECT nack('server_queue', id('d1'), 0, dead_letter_reason => 'Bad.');
SELECT redrive('server_queue'), hire();
SELECT done('d1'), done('d2'), done('d1', 1), done('d2', 1);

-- A letter follows its service to another queue, for a role that may post there.
SELECT post_batch('server', '{moved}'::text[]), hire();
SELECT nack('server_queue', id('moved'), 0, dead_letter_reason => 'Bad.');
SELECT create_queue('new_queue');
SELECT alter_service('server', queue => 'new_queue');
CREATE ROLE regress_operator;
GRANT DELETE ON server_queue TO regress_operator;
SET ROLE regress_operator;
SELECT redrive('server_queue');
RESET ROLE;
GRANT INSERT ON new_queue TO regress_operator;
SET ROLE regress_operator;
SELECT redrive('server_queue');
RESET ROLE;
SELECT hire('new_queue');
DROP OWNED BY regress_operator;
DROP ROLE regress_operator;

-- It gets an id of its own if that queue has another copy of its post.
SELECT create_topic('news'), create_service('other', 'server_queue');
SELECT subscribe('news', 'server'), subscribe('news', 'other');
SELECT post_batch('news', '{copy}'::text[]), hire();
SELECT nack('server_queue', id('copy'), 0, dead_letter_reason => 'Bad.'), alter_service('other', queue => 'new_queue');
SELECT redrive('server_queue');
SELECT count(*), count(DISTINCT message_id) FROM new_queue WHERE message_text = 'copy';

\i test/regress/teardown.sql
