-- A dialog's message that is refused or given up on is a dead letter until its sender hears.
\i test/regress/setup.sql

CREATE FUNCTION letters() RETURNS text RETURN
    (SELECT coalesce(string_agg(as_text(message_body), ' ' ORDER BY queuing_order), '(none)') FROM dead_letters);
-- Shows the letters by reason, and deletes them.
CREATE FUNCTION cleared() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT string_agg(as_text(message_body), ' ' ORDER BY queuing_order) || ': ' || reason
    FROM (SELECT * FROM dead_letters OFFSET 0) d WHERE discard(queue, message_id) GROUP BY reason ORDER BY 1 $$;
SELECT create_message_type('doc', 'json'), create_contract('docs', '{doc}'), create_service('reader', 'server_queue', '{docs}');

-- MSG-3, SND-10: the refused message is kept with those after it, and receiving the Error deletes them.
CALL dialog('heard', '{}', 'reader', 'docs');
SELECT send_batch(near('heard'), ARRAY['1', '{', '3'], 'doc');
SELECT queue, service_name, service_contract_name, message_type_name, conversation_handle = near('heard'),
       message_sequence_number, as_text(message_body), reason FROM dead_letters ORDER BY queuing_order;
BEGIN;
SELECT take('client_queue');
SELECT letters();
ROLLBACK;
SELECT take('server_queue'), letters();
SELECT take('client_queue');
SELECT letters();

-- A lease has heard only once it is acknowledged.
CALL dialog('leased', '{unwelcome}', 'reader');
SELECT message_id AS id, attempts FROM lease('client_queue', '1 h') \gset
SELECT letters(), ack('client_queue', :'id', :attempts);
SELECT letters();

-- Fire and forget.  A redrive skips what would be refused again, and keys the rest by the handle.
CALL dialog('forgotten', '{}', 'reader', 'docs');
SELECT send_batch(near('forgotten'), ARRAY['{', '2', '3'], 'doc'), end_conversation(near('forgotten'));
SELECT letters(), redrive('transmission_queue');
SELECT as_text(message_body), key = near('forgotten')::text FROM receive('server_queue', 9);
SELECT cleared();

-- SND-7: held messages are refused after their sender has ended.  EndDialog is no letter.
CALL dialog('late', '{one}', 'late');
SELECT send_batch(near('late'), '{two, three}'::text[]);
SELECT send(near('late'), 'four'), end_conversation(near('late'));
SELECT create_service('late', 'server_queue', '{docs}');
CALL await('NOT EXISTS (TABLE transmission_queue)');
SELECT states('late'), letters(), redrive('transmission_queue');
SELECT alter_service('late', contracts => '{DEFAULT}'), redrive('transmission_queue'), take('server_queue');

-- A send that finds the held ones refused follows them.
CALL dialog('behind', '{one}', 'later');
BEGIN;
SELECT create_service('later', 'server_queue', '{docs}');
SELECT send(near('behind'), 'two'), end_conversation(near('behind'));
COMMIT;
SELECT cleared();

-- DLG-5: a lifetime ends with messages held.
BEGIN;
CALL dialog('open', '{open}', 'missing', lifetime => '1 s');
CALL dialog('ended', '{ended}', 'missing', lifetime => '1 s');
SELECT end_conversation(near('ended'));
COMMIT;
CALL await('NOT EXISTS (TABLE transmission_queue)');
SELECT letters(), take('client_queue');
SELECT cleared();

-- A disabled broker fires no deadline, so END and upkeep come first.
SELECT disable_broker();
BEGIN;
CALL dialog('by end', '{end}', lifetime => '1 s');
CALL dialog('by upkeep', '{upkeep}', lifetime => '1 s');
SELECT end_conversation(near('by upkeep'));
COMMIT;
CALL await($$ states('by end') = 'ER --' AND states('by upkeep') IN ('CD --', '-- --') $$);
SELECT end_conversation(near('by end')), letters() ~ 'end';
SELECT enable_broker();
CALL await('NOT EXISTS (TABLE transmission_queue)');
SELECT cleared();

-- DDL-2: a contract is dropped, here by the sender's own transaction, and a far service.
SELECT create_contract('brief', either => '{DEFAULT}');
BEGIN;
CALL dialog('contract', '{contract}', 'missing', 'brief');
SELECT drop_contract('brief');
SELECT end_conversation(near('contract'));
COMMIT;
CALL dialog('service', '{one}', 'late');
SELECT take('server_queue'), disable_broker();
SELECT send(near('service'), 'service'), end_conversation(near('service')), drop_service('late');
SELECT cleared();

-- BID-5
CALL dialog('restored', '{restored}');
SELECT end_conversation(near('restored')), error_conversations();
SELECT cleared();
SELECT new_broker();

-- A side that broker ends for a dead letter keeps the replies that it had yet to send.
CALL dialog('poison', '{poison}');
SELECT disable_broker();
SELECT send(far('poison'), 'reply');
SELECT nack('server_queue', message_id, attempts, dead_letter_reason => 'Bad.') FROM lease('server_queue');
SELECT cleared();
SELECT enable_broker();

-- END-3, END-5, END-6, BID-4: what a side has asked for leaves no letter.
CALL dialog('far ended', '{one}');
CALL dialog('far failed', '{one}');
SELECT disable_broker();
CALL dialog('failed', '{failed}');
CALL dialog('cleaned', '{cleaned}');
SELECT send(near('far ended'), 'two'), send(near('far failed'), 'two');
SELECT end_conversation(near('failed'), 1, 'no'), end_conversation(near('cleaned'), cleanup => true),
       end_conversation(far('far ended')), end_conversation(far('far failed'), 1, 'no');
SELECT enable_broker();
CALL await('NOT EXISTS (TABLE transmission_queue)');
CALL dialog('deleted', '{deleted}', 'missing');
SELECT new_broker(), letters();

-- SYS-2: broker's Error overtakes, so what is unread when the reader ends on it is kept too.
SELECT create_queue('strict'), create_message_type('strict', 'json'), create_contract('strict', '{strict}');
SELECT create_service('strict', 'strict', '{strict}');
CALL dialog('overtaken', '{}', 'strict', 'strict');
SELECT send_batch(near('overtaken'), ARRAY['1', '2', '{'], 'strict');
SELECT fails($$ send(near('overtaken'), '4', 'strict') $$);
SELECT error_code(message_body), end_conversation(conversation_handle) FROM receive('strict');
SELECT as_text(message_body), reason FROM dead_letters WHERE queue = 'strict'::regclass ORDER BY queuing_order;

-- END-3: the far side's own Error is its wish.
CALL dialog('called off', '{}', 'strict', 'strict');
SELECT send(near('called off'), '5', 'strict'), end_conversation(near('called off'), 1, 'Never mind.');
SELECT error_code(message_body), end_conversation(conversation_handle) FROM receive('strict');
SELECT count(*) FROM dead_letters WHERE queue = 'strict'::regclass;

\i test/regress/teardown.sql
