-- Queues that keep what was received and sent.
\i test/regress/setup.sql

SELECT alter_queue('client_queue', retention => true), alter_queue('server_queue', retention => true);
CREATE VIEW kept AS
    SELECT service_name, status, message_sequence_number, brief(message_type_name, message_body)
    FROM (TABLE client_queue UNION ALL TABLE server_queue) m ORDER BY 1, 2, 3;

-- QUE-3, QUE-4: received messages have status 0, and sent ones 3.
CALL dialog('a', '{one,two,three}');
SELECT take('server_queue', 2), send(far('a'), 'reply');
TABLE kept;

-- RCV-1: a rollback keeps nothing.  QUE-4: only status 1 can be received.
BEGIN;
SELECT take('server_queue'), send(far('a'), 'undone');
SELECT take('server_queue'), get_conversation_group('server_queue');
ROLLBACK;
SELECT array_agg(status ORDER BY status) FROM server_queue;

-- MOV-1: retained messages move too.
CALL dialog('b');
SELECT move_conversation(near('a'), group_of(near('b')));
SELECT count(*) FROM client_queue WHERE conversation_group_id = group_of(near('b'));

-- QUE-2: a disabled queue could not keep a copy, so its services cannot send.
SELECT alter_queue('client_queue', enabled => false);
SELECT fails($$ send(near('a')) $$);
SELECT alter_queue('client_queue', enabled => true);

-- QUE-3, END-1: each side's copies go when that side ends.
SELECT end_conversation(near('a'));
SELECT take('server_queue');
TABLE kept;
SELECT end_conversation(far('a'));
SELECT count(*) FROM kept;

-- A post has no END that would release it, so it is not kept.
SELECT post_batch('server', '{plain}'::text[]), post_batch('server', '{keyed}'::text[], key => 'k');
SELECT take('server_queue');
SELECT count(*) FROM kept;

-- Nothing is left when retention is turned off before the END.
SELECT send(near('b'), 'one'), take('server_queue');
SELECT alter_queue('client_queue', retention => false), alter_queue('server_queue', retention => false);
SELECT end_conversation(near('b')), end_conversation(far('b'));
SELECT alter_queue('client_queue', retention => true), alter_queue('server_queue', retention => true);
SELECT count(*) FROM kept;

-- DDL-2: retained messages are not unread, so they do not stand in the way of a drop.
CALL dialog('c', '{one}');
SELECT take('server_queue');
SELECT drop_service('server');
SELECT count(*) FROM server_queue;

\i test/regress/teardown.sql
