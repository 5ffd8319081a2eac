-- What ALTER and DROP do to live dialogs and waiting messages.
\i test/regress/setup.sql

-- DDL-3: a service takes its own messages to its new queue, in order, and its dialogs go on.
SELECT create_queue('new_queue'), create_service('staying', 'server_queue');
CALL dialog('a', '{a1,a2}');
SELECT post_batch('server', '{k1}'::text[], key => 'k'), post_batch('staying', '{stays}'::text[]);
SELECT take('server_queue', 1);
BEGIN;
SELECT post_batch('server', '{k2}'::text[], key => 'k'), post_batch('server', '{unkeyed}'::text[]);
SELECT alter_service('server', 'new_queue');
SELECT send(near('a'), 'a3'), post_batch('server', '{k3}'::text[], key => 'k');
COMMIT;
SELECT take('server_queue'), take('new_queue');

-- DDL-3: and back, to a queue that has been read past their places.
SELECT send(near('a'), 'a4');
SELECT post_batch('staying', '{newer}'::text[]), take('server_queue');
SELECT alter_service('server', 'server_queue');
SELECT take('new_queue'), take('server_queue');

-- DDL-3: removing a contract bars only new dialogs.
SELECT alter_service('server', contracts => '{}');
CALL dialog('barred', '{one}');
SELECT send(near('a'), 'a5');
SELECT take('client_queue'), take('server_queue');
SELECT alter_service('server', reset => '{contracts}');

-- DDL-4: altering a type checks later messages, not those that wait.
SELECT create_message_type('note'), create_contract('notes', '{note}'), create_service('reader', 'server_queue', '{notes}');
BEGIN;
SELECT post('reader', 'not JSON', 'note') IS NOT NULL;
SELECT alter_message_type('note', 'json');
SELECT fails($$ post('reader', 'not JSON', 'note') $$);
COMMIT;
SELECT take('server_queue');

-- DDL-1, DDL-2: live dialogs do not block dropping their contract, and get an Error.
CALL dialog('b', '{}', 'reader', 'notes');
SELECT send(near('b'), '1', 'note'), alter_service('reader', contracts => '{}');
SELECT drop_contract('notes'), drop_message_type('note');
SELECT states('b'), take('client_queue');
SELECT brief(message_type_name, message_body) FROM receive('server_queue', NULL);
SELECT end_conversation(near('b')), end_conversation(far('b'));
SELECT states('b');

-- DDL-2: dropping a service deletes its messages, and open far sides get an Error.
CALL dialog('ended', '{one}');
SELECT end_conversation(near('ended')), send(far('a'), 'reply'), post_batch('staying', '{stays}'::text[]);
SELECT fails($$ drop_service('server') $$);
SELECT drop_service('server', cascade => true);
SELECT states('a'), states('ended'), take('client_queue'), take('server_queue');

-- A new service of the same name has none of the old one's dialogs.
SELECT create_service('server', 'server_queue');
SELECT fails($$ send(near('a')) $$);

-- DDL-2: the same for an initiator, whose held messages go with it.
SELECT create_service('caller', 'new_queue');
CALL dialog('c', '{one}', from_service => 'caller');
CALL dialog('held', '{one}', 'missing', from_service => 'caller');
SELECT drop_service('caller', cascade => true);
SELECT states('c'), states('held'), take('server_queue'), (SELECT count(*) FROM transmission_queue);

-- Many dialogs, begun in the transaction that drops their target's queue.
BEGIN;
SELECT count(send(begin_dialog('client', 'server'))) FROM generate_series(1, 5000);
SELECT drop_queue('server_queue', cascade => true);
COMMIT;
SELECT error_code(message_body), count(*) FROM receive('client_queue', NULL, max_groups => NULL) GROUP BY 1;
SELECT DISTINCT service_name FROM conversation_groups;

\i test/regress/teardown.sql
