-- Beginning a dialog, and sending on it.
\i test/regress/setup.sql

-- DLG-2, ST-1: beginning makes only the initiator, and sends nothing.
CALL dialog('a');
SELECT states('a'), take('server_queue');
SELECT fails($$ begin_dialog('missing', 'server') $$);
SELECT fails($$ begin_dialog('client', 'server', 'missing') $$);
SELECT fails($$ begin_dialog('client', NULL) $$);

-- SND-1, SND-4: the sender sees its message at once, and a rollback takes all of it back.
BEGIN;
SELECT send(near('a'), 'undone');
SELECT message_text, states('a') FROM server_queue;
ROLLBACK;
SELECT states('a'), take('server_queue');

-- DLG-1, DLG-3, ST-3: the first message makes the target, with its own handle and group.
SELECT send(near('a'), 'one');
SELECT states('a'), near('a') <> far('a'), group_of(near('a')) <> group_of(far('a'));

-- DLG-7: each direction counts from 0.  QUE-4, QUE-5: handle, group and service are the receiver's.
SELECT send_batch(near('a'), ARRAY['two', 'three']), send(far('a'), 'reply');
SELECT status, priority, message_sequence_number, conversation_handle = far('a'),
       conversation_group_id = group_of(far('a')), service_name, service_contract_name,
       message_type_name, as_text(message_body), message_enqueue_time <= clock_timestamp(),
       key, tag, headers, attempts
    FROM receive('server_queue', NULL);
SELECT message_sequence_number, conversation_handle = near('a'), service_name FROM receive('client_queue');

-- SND-2: no body differs from an empty one.
SELECT send(near('a')), send(near('a'), NULL), send(near('a'), ''), send_batch(near('a'), '{NULL,""}'::text[]),
       send_batch(near('a'), '{}'::text[]);
SELECT message_sequence_number, message_body FROM receive('server_queue', NULL);
SELECT fails($$ send_batch(near('a'), NULL::text[]) $$);

-- SND-5: what raises at once.  SVC-1: any service may initiate on any contract.
SELECT create_message_type('ask'), create_message_type('answer'),
       create_contract('quiz', '{ask}', '{answer}'), create_service('examiner', 'server_queue', '{quiz}');
CALL dialog('quiz', to_service => 'examiner', contract => 'quiz');
SELECT send(near('quiz'), 'why', 'ask');
SELECT fails($$ send(NULL) $$);
SELECT fails($$ send(gen_random_uuid()) $$);
SELECT fails($$ send(group_of(near('quiz'))) $$);
SELECT fails($$ send(near('quiz'), 'x', 'missing') $$);
SELECT fails($$ send(near('quiz'), 'x', NULL) $$);
SELECT fails($$ send(near('quiz'), 'x') $$);
SELECT fails($$ send(near('quiz'), 'x', 'answer') $$);
SELECT fails($$ send(far('quiz'), 'x', 'ask') $$);
SELECT fails($$ send(near('quiz'), NULL, end_dialog_type()) $$);
SELECT states('quiz'), take('server_queue');

-- SND-3: several distinct handles, all or none.
CALL dialog('b');
SELECT multicast(ARRAY[near('a'), near('b')], 'both'), multicast('{}', 'neither');
SELECT fails($$ multicast(ARRAY[near('a'), near('quiz')], 'x') $$);
SELECT fails($$ multicast(ARRAY[near('a'), near('b'), near('a')], 'x') $$);
SELECT fails($$ multicast(ARRAY[near('a'), NULL], 'x') $$);
SELECT as_text(message_body), message_sequence_number FROM receive('server_queue', NULL, max_groups => NULL);

-- SND-6, ERR-1, SYS-4, ST-6: a contract that the target does not accept comes back as an Error.
CALL dialog('refused', '{one}', 'examiner');
SELECT states('refused'), take('server_queue');
SELECT error_code(message_body), error_description(message_body) FROM receive('client_queue');
SELECT fails($$ send(near('refused')) $$);

-- MSG-2, MSG-3: an invalid body is never queued, and the sender hears of it by an Error.
SELECT create_message_type('page', 'well_formed_xml'), create_message_type('ping', 'empty'),
       create_contract('strict', either => '{page,ping}'), create_service('printer', 'server_queue', '{strict}');
CALL dialog('xml', '{}', 'printer', 'strict');
CALL dialog('empty', '{}', 'printer', 'strict');
SELECT send(near('xml'), '<a>', 'page'), send(near('empty'), 'full', 'ping');
SELECT states('xml'), states('empty'), take('client_queue'), take('server_queue');
CALL dialog('later', '{}', 'printer', 'strict');
SELECT send_batch(near('later'), ARRAY['<a/>', '<b>', '<c/>'], 'page');
SELECT states('later'), take('client_queue'), take('server_queue');

-- A service may talk to itself.
CALL dialog('self', '{there}', from_service => 'server');
SELECT send(far('self'), 'back');
SELECT take('server_queue', conversation => near('self')), take('server_queue');

-- Nothing here disturbs lastval().
CREATE SEQUENCE counter START 42;
SELECT nextval('counter');
SELECT send(begin_dialog('client', 'server')), post('server') IS NOT NULL;
SELECT take('server_queue'), lastval();

\i test/regress/teardown.sql
