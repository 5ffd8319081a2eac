-- The broker's identity, and turning it off and on.
\i test/regress/setup.sql

SELECT broker_instance() AS original \gset

-- BID-1: while disabled, sends in both directions are held.  Posts still arrive.
CALL dialog('old', '{one}');
SELECT disable_broker();
CALL dialog('new', '{first}');
SELECT send(near('old'), 'two'), send(far('old'), 'reply'), post_batch('server', '{posted}'::text[]);
SELECT take('server_queue'), take('client_queue'), states('new');
SELECT as_text(message_body), transmission_status FROM transmission_queue ORDER BY 1;

-- BID-3: enabling keeps the id and the dialogs.
SELECT enable_broker();
CALL await('NOT EXISTS (TABLE transmission_queue)');
SELECT broker_instance() = :'original', take('server_queue', conversation => far('old')),
       take('server_queue'), take('client_queue');

-- END-1, END-5, ST-8: ends that cross while held close both sides, and deliver nothing.
SELECT disable_broker();
SELECT send(near('new'), 'late'), end_conversation(near('new')), end_conversation(far('new'));
SELECT enable_broker();
CALL await($$ states('new') = '-- CD' AND NOT EXISTS (TABLE transmission_queue) $$);
SELECT take('server_queue'), take('client_queue');

-- END-3: an Error that is held still arrives.
CALL dialog('failed', '{one}');
SELECT disable_broker();
SELECT send(near('failed'), 'discarded'), end_conversation(near('failed'), 7, 'seven');
SELECT brief(message_type_name, message_body), is_conversation_error FROM transmission_queue;
SELECT enable_broker();
CALL await('NOT EXISTS (TABLE transmission_queue)');
SELECT take('server_queue');
SELECT end_conversation(far('failed'));

-- BID-5: every open endpoint gets an Error, the id stays, and the broker is enabled.
SELECT send(near('old'), 'three'), disable_broker();
CALL dialog('held', '{lost}');
SELECT error_conversations();
SELECT broker_instance() = :'original', states('old'), states('held'), take('server_queue'), take('client_queue');
CALL dialog('after', '{one}');
SELECT states('after');

-- BID-4: a new broker rolls back like anything else.
BEGIN;
SELECT new_broker();
ROLLBACK;
SELECT broker_instance() = :'original', states('after');

-- BID-4: it has a new id and no dialogs, tells nobody, and is enabled.  Posts stay.
SELECT disable_broker();
SELECT send(near('after'), 'held'), post_batch('server', '{posted}'::text[], key => 'k');
SELECT new_broker();
SELECT broker_instance() = :'original', (SELECT count(*) FROM conversation_endpoints),
       (SELECT count(*) FROM conversation_groups), (SELECT count(*) FROM transmission_queue);
SELECT take('server_queue'), take('client_queue');
SELECT fails($$ send(near('after')) $$);
CALL dialog('fresh', '{one}');
CALL dialog('stale', '{one}', broker_instance => :'original');
SELECT states('fresh'), states('stale');

\i test/regress/teardown.sql
