-- Conversation timers and lifetimes.
\i test/regress/setup.sql

-- TMR-1, ST-1: a timer fires into its own side's queue, even before anything is sent.
CALL dialog('a');
SELECT begin_conversation_timer(near('a'), '1 ms');
SELECT message_type_name = timer_type(), message_sequence_number, message_body, conversation_handle = near('a')
    FROM receive('client_queue', timeout => '60 s');
SELECT states('a'), dialog_timer, take('server_queue') FROM conversation_endpoints;

-- TMR-1: a new timer replaces a pending one.  TMR-2: a rollback or an END cancels it.
CALL dialog('replaced');
CALL dialog('undone');
CALL dialog('ended', '{one}');
BEGIN;
SELECT begin_conversation_timer(near('replaced'), '0'), begin_conversation_timer(near('replaced'), '1 h');
SAVEPOINT s;
SELECT begin_conversation_timer(near('undone'), '0');
ROLLBACK TO s;
SELECT begin_conversation_timer(near('ended'), '0'), end_conversation(near('ended'));

-- Timers fire in order, so this one comes after any of those.
SELECT begin_conversation_timer(near('a'), '1 h'), begin_conversation_timer(near('a'), '1 ms');
COMMIT;
CALL await($$ EXISTS (SELECT FROM client_queue WHERE conversation_handle = near('a')) $$);
SELECT take('client_queue'), take('server_queue');

-- SYS-2: a timer overtakes an Error, which overtakes the rest.
CALL dialog('b', '{one,two}');
SELECT begin_conversation_timer(far('b'), '0');
CALL await('count(*) = 3 FROM server_queue');
SELECT end_conversation(near('b'), 7, 'seven');
SELECT take('server_queue', 1) FROM generate_series(1, 4);

-- END-1: a timer message that has fired goes with the rest.
SELECT begin_conversation_timer(near('a'), '0');
CALL await('EXISTS (TABLE client_queue)');
SELECT end_conversation(near('a'));
SELECT count(*) FROM client_queue;

-- TMR-2, DLG-5: what is refused.
CALL dialog('c', lifetime => '1 h');
SELECT fails(call) FROM unnest(ARRAY[
    $$begin_conversation_timer(near('c'), '2 h')$$, $$begin_conversation_timer(near('c'), NULL)$$,
    $$begin_conversation_timer(near('c'), '-1 s')$$, $$begin_conversation_timer(NULL, '1 s')$$,
    $$begin_conversation_timer(near('ended'), '1 s')$$, $$begin_conversation_timer(far('b'), '1 s')$$,
    $$begin_conversation_timer(near('undone'), '1000000 years')$$,
    $$begin_dialog('client', 'server', lifetime => '0')$$,
    $$begin_dialog('client', 'server', lifetime => '-1 s')$$]) call;

-- DLG-5, DLG-6: at expiry each open side gets an Error, keeps its messages, and is not ended.
CALL dialog('silent', lifetime => '1 ms');
CALL dialog('talking', '{one}', lifetime => '2 s');
CALL dialog('half', '{one}', lifetime => '2 s');
SELECT end_conversation(near('half'));
CALL dialog('held', '{one}', 'missing', lifetime => '2 s');
CALL await('count(*) = 3 FROM client_queue');
CALL await($$ count(*) = 2 FROM server_queue WHERE conversation_handle = far('talking') $$);
SELECT label, states(label), take('client_queue', conversation => handle)
    FROM dialogs WHERE label IN ('talking', 'silent', 'held') ORDER BY 1;
SELECT take('server_queue', conversation => far('talking'));
SELECT fails($$ send(far('talking')) $$);
SELECT end_conversation(near('talking')), end_conversation(far('talking')), end_conversation(far('half'));
SELECT states('talking'), states('half'), take('client_queue'), take('server_queue');

-- SND-7: held messages are retried only until then.
SELECT count(*) FROM transmission_queue;

\i test/regress/teardown.sql
