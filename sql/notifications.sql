-- Event notifications to a service.
\i test/regress/setup.sql

\set contract http://schemas.microsoft.com/SQL/Notifications/PostEventNotification
SELECT create_service('watcher', 'client_queue', ARRAY[:'contract']);
CREATE VIEW event AS
    SELECT substring(body, '<EventType>(.*)</EventType>') AS type,
           substring(body, '<DatabaseName>(.*)</DatabaseName>') = current_database() AS database,
           substring(body, '<SchemaName>(.*)</SchemaName>') AS schema,
           substring(body, '<ObjectName>(.*)</ObjectName>') AS queue
    FROM receive('client_queue', timeout => '60 s'), as_text(message_body) body;

-- ACT-10: the service must accept the contract.
SELECT fails(format('create_event_notification(''n'', ''server_queue'', %s)', arguments)) FROM unnest(ARRAY[
    $$'queue_activation', 'server'$$, $$'queue_activation', 'missing'$$, $$'queue_activation'$$,
    $$'queue_activation', 'watcher', 'channel'$$, $$'sunrise', 'watcher'$$]) arguments;

-- ACT-9: an arrival is announced, and again after a receive.
SELECT create_event_notification('arrival', 'server_queue', 'queue_activation', 'watcher');
SELECT post_batch('server', '{one}'::text[]);
TABLE event;

-- ACT-7
SELECT state FROM queue_monitors;
SELECT take('server_queue');
SELECT post_batch('server', '{two}'::text[]);
TABLE event;

-- ACT-9: it excludes activation.
CREATE PROCEDURE reader() LANGUAGE sql AS '';
SELECT fails($$ alter_queue('server_queue', activation => 'reader') $$);
SELECT drop_event_notification('arrival');
SELECT create_queue('activated', activation => 'reader');
SELECT fails($$ create_event_notification('n', 'activated', 'queue_activation', 'watcher') $$);

-- PSN-1: so is a queue that poison disables.  A notification outlives its maker.
CREATE ROLE regress_maker SUPERUSER;
SET ROLE regress_maker;
SELECT create_event_notification('poisoned', 'server_queue', 'queue_disabled', 'watcher');
RESET ROLE;
DROP ROLE regress_maker;
SELECT alter_queue('server_queue', on_poison => 'disable', max_attempts => 1);
BEGIN;
SELECT take('server_queue');
ROLLBACK;
TABLE event;

\i test/regress/teardown.sql
