-- Who may publish, subscribe, lease, cancel, look up, replay and settle.
\i test/regress/setup.sql

CREATE ROLE regress_publisher;
CREATE ROLE regress_subscriber;
SELECT create_topic('news'), create_service('checker', 'client_queue'), alter_queue('server_queue', history => '1 h');
SELECT post_half('server', 'half', 'checker', check_after => '1 h') AS half \gset

-- The privileges on server_queue, of these three, that each call works with.
CREATE FUNCTION needs(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    privilege text;
    outcome text;
    enough text;
BEGIN
    FOREACH privilege IN ARRAY '{SELECT, INSERT, DELETE}'::text[] LOOP
        EXECUTE format('GRANT %s ON server_queue TO regress_publisher', privilege);
        SET LOCAL ROLE regress_publisher;
        outcome := fails(call);
        RESET ROLE;
        REVOKE ALL ON server_queue FROM regress_publisher;
        ASSERT outcome = 'ok' OR outcome LIKE '42501:%', outcome;
        enough := concat(enough, CASE outcome WHEN 'ok' THEN ' ' || privilege END);
    END LOOP;
    RETURN split_part(call, '(', 1) || ':' || enough;
END
$$;
SELECT needs(format(call, :'half')) FROM unnest(ARRAY[
    $$lease('server_queue')$$, $$ack('server_queue', %L, 0)$$, $$nack('server_queue', %L, 0)$$,
    $$extend_lease('server_queue', %L, 0, '1 s')$$, $$cancel('server_queue', %L)$$, $$find_messages('server_queue')$$,
    $$replay('server_queue', now())$$, $$rollback_half(post_half('server', 'x', 'server'))$$]) call;

-- A half message takes the right to post to its checker too, and shows only to those who may peek.
SET ROLE regress_publisher;
SELECT fails(format('commit_half(%L)', :'half')), fails(format('rollback_half(%L)', :'half'));
RESET ROLE;
GRANT INSERT ON server_queue TO regress_publisher;
SET ROLE regress_publisher;
SELECT fails($$post_half('server', 'x', 'checker')$$), fails($$redrive('transmission_queue')$$);
SELECT count(*) FROM half_messages;
SELECT rollback_half(:'half');
RESET ROLE;
REVOKE ALL ON server_queue FROM regress_publisher;

-- Subscribing takes SELECT on the topic and INSERT on the queue.
SET ROLE regress_subscriber;
SELECT fails($$subscribe('news', 'server')$$), fails($$create_topic('mine')$$), count(*) FROM topics;
RESET ROLE;
GRANT SELECT ON news TO regress_subscriber;
SET ROLE regress_subscriber;
SELECT fails($$subscribe('news', 'server')$$), fails($$post('news')$$), fails($$drop_topic('news')$$);
RESET ROLE;
GRANT INSERT ON server_queue TO regress_subscriber;
SELECT subscribe('news', 'checker');
SET ROLE regress_subscriber;
SELECT subscribe('news', 'server'), fails($$unsubscribe('news', 'checker')$$);
SELECT topic, service, subscribed_by FROM subscriptions;
RESET ROLE;

-- Publishing takes INSERT on the topic alone, which does not let the view be written.
GRANT INSERT ON news TO regress_publisher;
SET ROLE regress_publisher;
SELECT post('news', 'one') IS NOT NULL, fails($$post('server')$$), try($$INSERT INTO news VALUES ('client')$$) <> 'ok';
RESET ROLE;

-- A subscription stops at once when its maker loses either right, if the queue's owner lacks them too.
CREATE ROLE regress_owner;
ALTER VIEW server_queue OWNER TO regress_owner;
BEGIN;
SELECT post_batch('news', '{two}'::text[]);
REVOKE SELECT ON news FROM regress_subscriber;
SELECT post_batch('news', '{three}'::text[]);
GRANT SELECT ON news TO regress_subscriber;
SELECT post_batch('news', '{four}'::text[]);
REVOKE INSERT ON server_queue FROM regress_subscriber;
SELECT post_batch('news', '{five}'::text[]);
COMMIT;
DROP OWNED BY regress_subscriber, regress_publisher;
DROP ROLE regress_subscriber, regress_publisher;
SELECT post_batch('news', '{six}'::text[]);

-- With that owner's rights it outlives its maker, and no stranger may take it over.
GRANT SELECT ON news TO regress_owner;
SELECT post_batch('news', '{seven}'::text[]);
CREATE ROLE regress_stranger;
GRANT SELECT, INSERT ON news, server_queue TO regress_stranger;
SET ROLE regress_stranger;
SELECT fails($$subscribe('news', 'server', '{}')$$), fails($$unsubscribe('news', 'server')$$);
RESET ROLE;
ALTER VIEW server_queue OWNER TO CURRENT_USER;
DROP OWNED BY regress_owner, regress_stranger;
DROP ROLE regress_owner, regress_stranger;
SELECT take('server_queue'), take('client_queue');

\i test/regress/teardown.sql
