-- Conversation groups: related dialogs, and moving between groups.
\i test/regress/setup.sql

-- DLG-4: a new group unless related, and an unknown group id is created.
\set order_id 00000000-0000-0000-0000-000000000042
CALL dialog('a', '{a}');
CALL dialog('b', '{b}', related_conversation => near('a'));
CALL dialog('c', '{c}', related_group => :'order_id');
CALL dialog('d', '{d}', related_group => :'order_id');
SELECT group_of(near('a')) = group_of(near('b')), group_of(near('a')) = group_of(near('c')), group_of(near('d'));
SELECT fails($$ begin_dialog('client', 'server', related_conversation => gen_random_uuid()) $$);
SELECT fails($$ begin_dialog('server', 'client', related_conversation => near('a')) $$);
SELECT fails($$ begin_dialog('server', 'client', related_group => group_of(near('c'))) $$);
SELECT fails($$ begin_dialog('client', 'server', related_conversation => near('a'), related_group => gen_random_uuid()) $$);

-- DLG-3, CAT-4: the targets are not related.
SELECT service_name, count(*) FROM conversation_groups GROUP BY 1 ORDER BY 1;

-- RCV-3: a group's conversations come together, each drained before the next.
SELECT send(far(left(body, 1)), body) FROM unnest('{a1,c1,b1,a2,b2}'::text[]) body;
BEGIN;
SELECT take('client_queue', max_groups => 1) IN ('a1 a2 b1 b2', 'b1 b2 a1 a2');
ROLLBACK;

-- LCK-3: a transaction is offered a group that it holds already, and can collect more.
BEGIN;
SELECT get_conversation_group('client_queue') = get_conversation_group('client_queue');
SELECT take('client_queue', conversation => near('b')), take('client_queue', conversation => near('a'));
SELECT get_conversation_group('client_queue');
ROLLBACK;

-- MOV-1: queued messages move with their conversation.
SELECT move_conversation(near('a'), :'order_id');
SELECT message_text FROM client_queue WHERE conversation_group_id = :'order_id' ORDER BY 1;
SELECT take('client_queue', conversation_group => group_of(near('b')));
SELECT take('client_queue', max_groups => 1) IN ('a1 a2 c1', 'c1 a1 a2');
SELECT fails($$ move_conversation(near('a'), group_of(near('a'))) $$);
SELECT fails($$ move_conversation(near('a'), group_of(far('a'))) $$);
SELECT fails($$ move_conversation(near('a'), NULL) $$);
SELECT fails($$ move_conversation(gen_random_uuid(), group_of(near('a'))) $$);

-- MOV-1: there and back again, with a message not yet written.
BEGIN;
SELECT send(far('a'), 'a3'), move_conversation(near('a'), group_of(near('b')));
SELECT take('client_queue', conversation_group => :'order_id');
SELECT take('client_queue', conversation_group => group_of(near('b')));
ROLLBACK;
SELECT group_of(near('a'));

-- DLG-4: a group lasts until its last conversation has ended.
SELECT end_conversation(near('a')), end_conversation(near('c'));
SELECT fails($$ move_conversation(near('a'), group_of(near('b'))) $$);
SELECT count(*) FROM conversation_groups WHERE conversation_group_id = :'order_id';
SELECT end_conversation(near('d'));
SELECT count(*) FROM conversation_groups WHERE conversation_group_id = :'order_id';

-- A group outlives the conversation that began it.
CALL dialog('first');
CALL dialog('second', '{one}', related_conversation => near('first'));
SELECT end_conversation(near('first')), send(far('second'), 'reply');
SELECT take('client_queue', conversation_group => group_of(near('second')));

-- LCK-1: each of these locks its group.  A prepared transaction stands in for a second session.
CALL dialog('locked', '{one}');
SELECT purge('server_queue') > 0, send(near('locked'), 'two');
BEGIN;
SELECT get_conversation_group('server_queue') = group_of(far('locked'));
PREPARE TRANSACTION 'regress_groups';
SET lock_timeout = '10 ms';
SELECT left(fails(call), 5) FROM unnest(ARRAY[
    $$send(far('locked'))$$, $$end_conversation(far('locked'))$$,
    $$begin_conversation_timer(far('locked'), '1 h')$$,
    $$begin_dialog('server', 'client', related_conversation => far('locked'))$$,
    $$move_conversation(far('locked'), group_of(far('second')))$$,
    $$move_conversation(far('second'), group_of(far('locked')))$$]) call;

-- LCK-2, LCK-3: the far side does not wait, and a receive skips the group.
SELECT send(near('locked'), 'three'), end_conversation(near('locked'));
SELECT take('server_queue');
RESET lock_timeout;
COMMIT PREPARED 'regress_groups';
SELECT take('server_queue');

-- RCV-1, RCV-3: a group of many dialogs, among more messages than that for other groups.
SELECT count(send(h, 'request')) FROM (
    SELECT begin_dialog('client', 'server', related_group => '00000000-0000-0000-0000-00000000000a') h
    FROM generate_series(1, 300)
    UNION ALL SELECT begin_dialog('client', 'server') FROM generate_series(1, 400)) dialogs;
SELECT count(send_batch(conversation_handle, ARRAY['1', '2']))
FROM (SELECT * FROM receive('server_queue', NULL, max_groups => NULL) ORDER BY md5(queuing_order::text)) r;
CREATE VIEW large_group AS
    SELECT count(*), count(DISTINCT conversation_handle) AS dialogs,
           string_agg(as_text(message_body), '' ORDER BY ordinality) = repeat('12', count(*)::int / 2)
               AS each_drained_in_turn
    FROM receive('client_queue', 250, conversation_group => '00000000-0000-0000-0000-00000000000a')
         WITH ORDINALITY;
TABLE large_group;
TABLE large_group;
TABLE large_group;
SELECT count(*), count(DISTINCT conversation_group_id) FROM receive('client_queue', NULL, max_groups => NULL);

-- DLG-4: the usual loop receives from its group until that is empty, also after ending its last dialog.
CREATE PROCEDURE drain_group(INOUT seen text = '') LANGUAGE plpgsql AS $$
DECLARE
    locked uuid := get_conversation_group('server_queue');
    m message;
BEGIN
    LOOP
        SELECT * INTO m FROM receive('server_queue', conversation_group => locked);
        EXIT WHEN NOT FOUND;
        seen := seen || as_text(m.message_body);
        PERFORM end_conversation(m.conversation_handle);
    END LOOP;
END
$$;
SELECT purge('server_queue') >= 0;
CALL dialog('looped', '{committed}');
SELECT group_of(far('looped')) AS looped \gset
CALL drain_group();
SELECT fails(format($$ receive('server_queue', conversation_group => %L) $$, :'looped'));
BEGIN;
CALL dialog('unseen', '{new}');
CALL drain_group();
COMMIT;

\i test/regress/teardown.sql
