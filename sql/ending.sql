-- The ways to end a dialog.
\i test/regress/setup.sql

-- SYS-1
SELECT end_dialog_type(), error_type(), timer_type();

-- ST-9: ending in SO just removes the endpoint.
CALL dialog('unused');
SELECT end_conversation(near('unused'));
SELECT states('unused'), take('server_queue');

-- END-1, ST-4, ST-5, ST-8: ending empties this side, and states change on arrival.
CALL dialog('a', '{one,two}');
SELECT send(far('a'), 'unread');
SELECT end_conversation(near('a'));
SELECT states('a'), (SELECT count(*) FROM client_queue);
SELECT fails($$ send(near('a')) $$);
SELECT fails($$ send(far('a')) $$);
SELECT fails($$ end_conversation(near('a')) $$);

-- END-2, DLG-6: EndDialog comes last, and receiving it ends nothing.
SELECT brief(message_type_name, message_body), message_sequence_number, message_body IS NULL
    FROM receive('server_queue', NULL);
SELECT states('a');

-- END-4, ST-7, ST-9, ST-10: the second END sends nothing, and only the target's row stays.
SELECT end_conversation(far('a'), 1, 'too late');
SELECT states('a'), take('client_queue');
SELECT security_timestamp - now() BETWEEN '25 min' AND '30 min' FROM conversation_endpoints;
SELECT fails($$ send(far('a')) $$);
SELECT fails($$ end_conversation(far('a')) $$);
SELECT fails($$ receive('server_queue', conversation => far('a')) $$);
SELECT end_conversation(far('a'), cleanup => true);
SELECT states('a'), (SELECT count(*) FROM conversation_groups);

-- The target may end first, and a whole dialog fits in one transaction.
BEGIN;
CALL dialog('b', '{one}');
SELECT send(far('b'), 'reply'), end_conversation(far('b'));
SELECT states('b'), take('client_queue'), take('server_queue');
SELECT end_conversation(near('b'));
COMMIT;
SELECT states('b');

-- END-3, SYS-2, SYS-3, ST-6: an Error overtakes the messages that wait, and they survive.
CALL dialog('c', '{one,two}');
SELECT fails(format('end_conversation(near(''c''), %s)', arguments)) FROM unnest(ARRAY[
    $$0, 'x'$$, $$-1, 'x'$$, '1', $$NULL, 'x'$$, $$1, repeat('x', 3001)$$, $$1, 'x', true$$,
    'cleanup => NULL']) arguments;
SELECT end_conversation(near('c'), 50, 'a < b & c');
SELECT states('c');
SELECT message_sequence_number, as_text(message_body) FROM receive('server_queue', NULL);
SELECT end_conversation(far('c'));
SELECT states('c'), take('client_queue');

-- END-3: the limit is in characters.
CALL dialog('d', '{one}');
SELECT end_conversation(far('d'), 2147483647, repeat(U&'\20AC', 3000));
SELECT error_code(message_body), length(error_description(message_body)) FROM receive('client_queue');

-- END-6: cleanup tells nobody, and the orphan finds out when it sends.
CALL dialog('e', '{one}');
SELECT end_conversation(far('e'), cleanup => true);
SELECT states('e'), take('server_queue'), take('client_queue');
SELECT send(near('e'), 'two');
SELECT states('e'), take('server_queue'), take('client_queue');
SELECT fails($$ end_conversation(NULL) $$);
SELECT fails($$ end_conversation(gen_random_uuid(), cleanup => true) $$);

-- SND-1: an END that is rolled back leaves both sides and their messages.
CALL dialog('f', '{one}');
BEGIN;
SELECT end_conversation(far('f')), end_conversation(near('f'));
ROLLBACK;
SELECT states('f'), take('server_queue'), take('client_queue');

-- ST-10: upkeep removes a closed target when its time is up.
SET broker.closed_endpoint_retention = 0;
SELECT end_conversation(near('f')), end_conversation(far('f'));
CALL await($$ states('f') = '-- --' $$);

\i test/regress/teardown.sql
