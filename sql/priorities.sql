-- Priority rules, and the order that they give.
\i test/regress/setup.sql

-- PRI-1
SELECT fails($$ create_priority('x', 11) $$);
SELECT fails($$ create_priority('x', -1) $$);
SELECT fails($$ create_priority('x', contract => 'missing') $$);
SELECT fails($$ create_priority('x', local_service => 'missing') $$);

-- PRI-2: the first match wins, whatever its level.  Dropping each in turn uncovers the next.
SELECT count(create_priority('rule ' || n, level, c, l, r)) FROM (VALUES
    (1, 0, 'DEFAULT', 'client', 'server'), (2, 9, 'DEFAULT', 'client', NULL),
    (3, 1, 'DEFAULT', NULL, 'server'), (4, 8, 'DEFAULT', NULL, NULL),
    (5, 2, NULL, 'client', 'server'), (6, 7, NULL, 'client', NULL),
    (7, 3, NULL, NULL, 'server'), (8, 10, NULL, NULL, NULL)) rules (n, level, c, l, r);
SELECT fails($$ create_priority('same triple') $$);
SELECT fails($$ alter_priority('rule 7', reset => '{remote_service}') $$);
DO $$
BEGIN
    FOR n IN 1 .. 9 LOOP
        CALL dialog(n::text);
        IF n < 9 THEN PERFORM drop_priority('rule ' || n); END IF;
    END LOOP;
END
$$;
SELECT array_agg(priority ORDER BY label) FROM dialogs JOIN conversation_endpoints USING (conversation_id);

-- PRI-3: each endpoint gets its own level, once, and a message has its receiver's.
SELECT create_priority('inbound', 2, local_service => 'server');
CALL dialog('low', '{low}');
SELECT alter_priority('inbound', 8);
CALL dialog('high', '{high}');
SELECT send(near('low'), 'still_low'), send(far('high'), 'reply');
SELECT message_text, priority FROM (TABLE server_queue UNION ALL TABLE client_queue) m ORDER BY 1;

-- CAT-8
SELECT name, service_contract_id, local_service_name, remote_service_name, priority FROM conversation_priorities;

-- PRI-4, RCV-2, GET-1: the highest level first.  A post takes its level from the rules, unless given one.
SELECT post_batch('server', '{ten}'::text[], priority => 10), post_batch('server', '{zero}'::text[], priority => 0),
       post_batch('server', '{by_rule}'::text[]);
SELECT take('server_queue', 1), get_conversation_group('server_queue') = group_of(far('high'));
SELECT take('server_queue');
SELECT take('client_queue');

-- RCV-2, RCV-3: a group ranks by its best conversation that has messages, which comes first in it.
SELECT send(near('1'), 'x'), send(near('2'), 'x'), send(near('9'), 'x');
SELECT move_conversation(near('1'), group_of(near('2')));
SELECT send(far('9'), 'five'), send(far('1'), 'zero');
SELECT get_conversation_group('client_queue') = group_of(near('9'));
SELECT send(far('2'), 'nine');
SELECT take('client_queue', max_groups => 1), take('client_queue', max_groups => 1);

-- Priority never reorders a key.
SELECT purge('server_queue');
SELECT post_batch('server', '{k1}'::text[], key => 'k', priority => 1),
       post_batch('server', '{other}'::text[], priority => 5),
       post_batch('server', '{k2}'::text[], key => 'k', priority => 9);
SELECT take('server_queue');

\i test/regress/teardown.sql
