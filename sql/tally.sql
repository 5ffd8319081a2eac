-- The counts behind queue_stats.
\i test/regress/setup.sql

CREATE FUNCTION tally(queue regclass = 'server_queue') RETURNS text RETURN
    (SELECT format('depth %s, delayed %s, leased %s, in %s, out %s, failed %s%s', depth, delayed, leased,
                   enqueued, dequeued, failed, CASE WHEN oldest_enqueue_time IS NULL THEN ', no oldest' END)
     FROM queue_def d, queue_tally(d.id) WHERE d.relation = queue);
SELECT tally();

-- Messages are counted, however they are packed or cut.
SELECT post_batch('server', '{a, b, c, d}'::text[], key => 'k'), post('server', 'e', priority => 9) IS NOT NULL;
CALL dialog('d', '{f, g}');
SELECT tally();
SELECT oldest_enqueue_time = (SELECT min(message_enqueue_time) FROM server_queue)
FROM queue_def d, queue_tally(d.id) WHERE d.relation = 'server_queue'::regclass;
SELECT take('server_queue', 2);
SELECT tally();

-- A transaction sees its own changes in the depth, and a rollback undoes them.
BEGIN;
SELECT post('server', 'h') IS NOT NULL;
SAVEPOINT inner_work;
SELECT post('server', 'i') IS NOT NULL, take('server_queue', 1), tally();
ROLLBACK TO inner_work;
SELECT tally();
SAVEPOINT kept;
SELECT post('server', 'j') IS NOT NULL, tally();
RELEASE kept;
COMMIT;
SELECT tally();

-- A lease is neither waiting nor gone, and a delayed post is not yet in.
SELECT post('server', 'later', deliver_at => now() + '1 h') IS NOT NULL;
SELECT message_id AS id, attempts FROM lease('server_queue') \gset
SELECT tally();
SELECT nack('server_queue', :'id', :attempts);
SELECT tally();
SELECT ack('server_queue', message_id, attempts) FROM lease('server_queue');
SELECT tally();

-- Messages move with their service.
SELECT alter_service('server', queue => 'client_queue');
SELECT tally(), tally('client_queue');
SELECT purge('client_queue');
SELECT tally('client_queue');

\i test/regress/teardown.sql
