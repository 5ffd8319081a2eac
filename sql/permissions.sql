-- Who may do what.
\i test/regress/setup.sql

CREATE ROLE regress_owner;
CREATE ROLE regress_user;
CREATE ROLE regress_other;
SELECT current_database() AS database \gset

-- SEC-1, SEC-2: a queue takes CREATE on its schema, the rest CREATE on the database, or owning it.
SET ROLE regress_owner;
SELECT fails($$ create_queue('public.q') $$);
SELECT create_queue('q', on_poison => 'ignore');
SELECT replace(fails(call), current_database(), '<database>')
    FROM unnest(ARRAY[$$create_message_type('mine')$$, $$create_service('s', 'q')$$]) call;
RESET ROLE;
GRANT CREATE ON DATABASE :"database" TO regress_owner, regress_other;
SET ROLE regress_owner;
SELECT create_message_type('mine'), create_service('s', 'q');
SELECT fails(call) FROM unnest(ARRAY[
    $$create_service('x', 'server_queue')$$, $$alter_service('s', 'server_queue')$$,
    $$create_priority('x')$$, $$create_route('x')$$, $$drop_route('AutoCreatedLocal')$$,
    'disable_broker()', 'enable_broker()', 'new_broker()', 'error_conversations()',
    $$alter_queue('q', execute_as => 'regress_user')$$]) call;

-- SEC-1: only the owner alters and drops, whatever has been granted.
GRANT ALL ON q TO regress_other;
SET ROLE regress_other;
SELECT fails(call) FROM unnest(ARRAY[
    $$alter_message_type('mine', 'json')$$, $$drop_message_type('mine')$$,
    $$alter_queue('q', enabled => false)$$, $$drop_queue('q', cascade => true)$$,
    $$alter_service('s', contracts => '{}')$$, $$drop_service('s')$$,
    $$create_event_notification('x', 'q', 'queue_disabled', channel => 'c')$$]) call;
RESET ROLE;
REVOKE ALL ON q FROM regress_other;

-- SEC-3: each privilege allows its own calls, and no others.
CALL dialog('a', '{one}', 's');
CREATE TABLE calls AS SELECT * FROM unnest(ARRAY[
    'count(*) FROM q', $$post('s')$$, $$post_batch('s', '{1}'::int[])$$, $$receive('q')$$,
    $$get_conversation_group('q')$$, $$purge('q')$$, $$redrive('q')$$, $$begin_dialog('s', 'server')$$,
    'send(%L)', 'multicast(ARRAY[%L]::uuid[])', $$begin_conversation_timer(%L, '1 h')$$,
    'move_conversation(%L, %L)', 'end_conversation(%L)', 'end_conversation(%L, cleanup => true)']) call;
GRANT SELECT ON calls TO PUBLIC;
CREATE FUNCTION allowed_by(privilege text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    handle uuid := far('a');
    group_id uuid := group_of(handle);
    result text;
BEGIN
    EXECUTE format('GRANT %s ON q TO regress_user', privilege);
    SET LOCAL ROLE regress_user;
    SELECT string_agg(substring(call, '\w+'), ' ') INTO result FROM calls
        WHERE fails(format(call, handle, group_id)) = 'ok';
    RAISE division_by_zero;
EXCEPTION WHEN division_by_zero THEN
    RETURN result;
END
$$;
SELECT privilege, allowed_by(privilege) FROM unnest('{UPDATE,SELECT,INSERT,DELETE}'::text[]) privilege;

-- Views show nothing of a queue to a role without a privilege on it.
SET ROLE regress_user;
SELECT fails($$ receive('q') $$);
SELECT (SELECT count(*) FROM service_queues), (SELECT count(*) FROM services),
       (SELECT count(*) FROM conversation_endpoints), (SELECT count(*) FROM conversation_groups),
       (SELECT count(*) FROM routes);
SELECT fails('* FROM endpoint');
RESET ROLE;
CALL dialog('held', '{secret}', 'missing');
SET ROLE regress_owner;
SELECT service_name FROM conversation_endpoints;
SELECT count(*), get_transmission_status(near('held')) = '' FROM transmission_queue;

-- SEC-4: the owner of the initiating service needs INSERT on the target's queue, whoever sends.
RESET ROLE;
CALL dialog('refused', '{one}', from_service => 's');
SELECT take('q', conversation => near('refused')), take('server_queue');
GRANT INSERT ON server_queue TO regress_owner;
CALL dialog('accepted', '{one}', from_service => 's');
SELECT take('server_queue');

-- A REVOKE and a change of role both hold at once, even within a transaction.
BEGIN;
SET LOCAL ROLE regress_owner;
SELECT left(fails($$ post('server') $$), 5), left(fails($$ send(near('accepted')) $$), 5);
SET LOCAL ROLE regress_user;
SELECT left(fails($$ post('server') $$), 5), left(fails($$ send(near('accepted')) $$), 5);
RESET ROLE;
GRANT regress_owner TO regress_user;
SET LOCAL ROLE regress_user;
SELECT left(fails($$ post('server') $$), 5), left(fails($$ send(near('accepted')) $$), 5);
RESET ROLE;
REVOKE regress_owner FROM regress_user;
SET LOCAL ROLE regress_user;
SELECT left(fails($$ post('server') $$), 5), left(fails($$ send(near('accepted')) $$), 5);
RESET ROLE;
REVOKE INSERT ON server_queue FROM regress_owner;
SET LOCAL ROLE regress_owner;
SELECT fails($$ post('server') $$);
ROLLBACK;

-- SEC-3: only the database's owner cleans up a closed conversation.
SELECT end_conversation(near('a')), end_conversation(far('a'));
SET ROLE regress_owner;
SELECT fails($$ end_conversation(far('a'), cleanup => true) $$);

-- Capture needs the right of the table's owner, not of the writer.
CREATE TABLE audited (id int);
CREATE TRIGGER audit AFTER INSERT ON audited FOR EACH ROW EXECUTE FUNCTION capture('server');
GRANT INSERT ON audited TO regress_user;
SET ROLE regress_user;
INSERT INTO audited VALUES (1);
RESET ROLE;
SELECT as_json(message_body) ->> 'user' FROM receive('server_queue');
REVOKE INSERT ON server_queue FROM regress_owner;
INSERT INTO audited VALUES (2);

-- A queue's services change owner with it.
ALTER VIEW q OWNER TO regress_other;
SELECT owner FROM services WHERE name = 's';
SET ROLE regress_other;
SELECT fails($$ alter_service('s', contracts => '{}') $$);
RESET ROLE;

-- DROP OWNED takes the queue and its services.
SELECT drop_message_type('mine');
DROP OWNED BY regress_owner, regress_user, regress_other CASCADE;
DROP ROLE regress_owner, regress_user, regress_other;
SELECT name FROM services ORDER BY 1;

-- SQL cannot write to broker's tables, whatever its privileges, nor through a view.
RESET ROLE;
CREATE ROLE regress_writer IN ROLE pg_read_all_data, pg_write_all_data;
SET ROLE regress_writer;
SELECT count(*) > 20, array_agg(DISTINCT left(try(format(statement, c.oid::regclass)), 5))
    FROM pg_class c, unnest('{DELETE FROM %s, INSERT INTO %s DEFAULT VALUES}'::text[]) statement
    WHERE relnamespace = 'broker'::regnamespace AND relkind = 'r';
SELECT try($$ UPDATE broker.queue_def SET execute_as = NULL $$);
SELECT try($$ UPDATE broker.service_contracts SET name = 'other' $$);
RESET ROLE;
DROP ROLE regress_writer;
SELECT try('TRUNCATE broker.dedup');

\i test/regress/teardown.sql
