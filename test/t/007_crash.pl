# Crashes lose and double nothing, and a message that causes them cannot go on doing so.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $db = BrokerDatabase->start('main', 'restart_after_crash = on', 'broker.worker_idle_timeout = 100');
my $node = $db->node;

$db->sql(<<'SQL');
CREATE TABLE sent (stream text, id bigserial);
CREATE TABLE handled (stream text, id bigint, arrival bigserial);
CREATE FUNCTION handle(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF m.message_body = 'crash' THEN
        EXECUTE format('COPY (SELECT) TO PROGRAM %L', 'kill -9 ' || pg_backend_pid());
    END IF;
    INSERT INTO handled VALUES (m.service_name || coalesce(m.key, ''),
                                broker.as_text(m.message_body)::bigint);
END $$;
CREATE FUNCTION handle_all(messages broker.message[]) RETURNS void LANGUAGE sql AS $$
    SELECT handle(m) FROM unnest(messages) m $$;
CREATE PROCEDURE drain() LANGUAGE plpgsql AS $$
BEGIN
    LOOP
        PERFORM handle(m) FROM broker.receive('dialog_queue', 7) m;
        EXIT WHEN NOT FOUND;
        COMMIT;
    END LOOP;
END $$;
CREATE FUNCTION numbers(stream text) RETURNS bigint[] LANGUAGE sql AS $$
    WITH new AS (INSERT INTO sent SELECT stream FROM generate_series(1, 10) RETURNING id)
    SELECT array_agg(id ORDER BY id) FROM new $$;
CREATE PROCEDURE produce(dialog uuid) LANGUAGE plpgsql AS $$
BEGIN
    FOR turn IN 1 .. 1000000000 LOOP
        PERFORM broker.post_batch('unkeyed', numbers('unkeyed')),
                broker.post_batch('keyed', numbers('keyed' || turn % 3), key => (turn % 3)::text),
                broker.send_batch(dialog, numbers('dialog'));
        IF turn % 5 = 0 THEN ROLLBACK; ELSE COMMIT; END IF;
        PERFORM pg_sleep(0.001);
    END LOOP;
END $$;
SQL
$db->create_service('client');
$db->create_service('unkeyed', "'handle_all'", 'max_readers => 2', 'batch_size => 25');
$db->create_service('keyed', "'handle'", 'max_readers => 2', 'batch_size => 25');
$db->create_service('dialog', "'drain'");
my $dialog = $db->sql("SELECT broker.begin_dialog('client', 'dialog')");

for my $victim ('broker reader', 'client backend', 'broker launcher', 'every process')
{
	my $target = $db->sql('SELECT coalesce(max(id), 0) + 3000 FROM sent');
	my $producer = IPC::Run::start(
		[ 'psql', '-X', '-d', $db->connstr, '-c', "CALL produce('$dialog')" ], '&>', \my $output);

	$db->wait_for("SELECT count(DISTINCT stream) = 5 FROM handled WHERE id > $target");
	if ($victim eq 'every process')
	{
		$node->stop('immediate');
		$node->start;
	}
	else
	{
		my $log_start = -s $node->logfile;

		# A reader may leave before the signal reaches it.
		$db->try_sql(<<"SQL") until $node->log_contains(qr/terminated by signal 9/, $log_start);
DO \$\$ BEGIN
    EXECUTE format('COPY (SELECT) TO PROGRAM %L', 'kill -9 ' || pid) FROM pg_stat_activity
    WHERE backend_type = '$victim' AND pid <> pg_backend_pid() ORDER BY backend_start LIMIT 1;
END \$\$
SQL
		$node->wait_for_log(qr/ready to accept connections/, $log_start);
	}
	$producer->finish;

	$db->eventually('SELECT count(*) FROM (TABLE unkeyed_queue UNION ALL TABLE keyed_queue
		UNION ALL TABLE dialog_queue) q', 0, "$victim killed: the queues drain");
	$db->is(
		'SELECT count(*) FILTER (WHERE h.id IS NULL), count(*) FILTER (WHERE s.id IS NULL),
		        count(h.id) - count(DISTINCT h.id)
		 FROM sent s FULL JOIN handled h USING (stream, id)',
		'0|0|0', "$victim killed: none is lost, invented or doubled");
}
$db->is(
	"SELECT every(in_order) FROM (SELECT id > lag(id) OVER (PARTITION BY stream ORDER BY arrival)
	 AS in_order FROM handled WHERE stream <> 'unkeyed') s",
	't', 'keys and the dialog kept their order (NET-1)');
$db->is("SELECT send_sequence = (SELECT count(*) FROM sent WHERE stream = 'dialog')
	FROM broker.conversation_endpoints WHERE is_initiator", 't', 'sequence numbers have no gap (DLG-7)');

$db->sql("SELECT broker.post('client', 'prepared')");
$db->sql("BEGIN; SELECT broker.receive('client_queue');
	SELECT broker.post_batch('keyed', numbers('keyedp'), key => 'p'); PREPARE TRANSACTION 'both'");
$node->stop('immediate');
$node->start;
$db->is("SELECT count(*) FROM broker.receive('client_queue')", 0, 'a prepared receive outlives a crash');
$db->wait_until_idle;
$db->sql("COMMIT PREPARED 'both'");
$db->eventually("SELECT count(*) FROM handled WHERE stream = 'keyedp'", 10, 'and so do prepared posts');

# The first crash comes unannounced, so it may go uncounted.
for my $case (
	[ 'dead_letter', 'handle_all', "SELECT message_body = 'crash' FROM broker.dead_letters" ],
	[ 'disable', 'handle', 'SELECT NOT every(is_receive_enabled) FROM broker.service_queues' ],
	[ 'hold', 'handle', "SELECT attempts > 0 FROM hold_queue", "retry_delay => '1 h'" ])
{
	my ($policy, $routine, $is_set_aside, $delay) = @$case;

	$node->restart;
	my $log_start = -s $node->logfile;

	$db->create_service($policy, "'$routine'", "on_poison => '$policy'", 'max_attempts => 2',
		$delay // "retry_delay => '10 ms'");
	$db->try_sql("SELECT broker.post_batch('$policy', ARRAY['1', '2', 'crash'])");
	$db->eventually(
		"SELECT ($is_set_aside), count(*) FROM handled WHERE stream = '$policy' AND id < 3",
		't|2', "$policy: a message that crashes the server is set aside");
	$db->wait_until_idle;

	my $crashes = () = slurp_file($node->logfile, $log_start) =~ /terminated by signal 9/g;
	cmp_ok($crashes, '<=', 3, "$policy: after at most max_attempts more crashes");
}

# Nothing tells which message crashed a routine with its own loop, so the whole queue is paced.
$node->restart;
$db->sql("CREATE PROCEDURE reckless() LANGUAGE sql AS \$\$
	SELECT handle(m) FROM broker.receive('reckless_queue'::text) m \$\$");
$db->create_service('reckless', "'reckless'");
$db->try_sql("SELECT broker.post_batch('reckless', ARRAY['crash', '1'], key => 'k')");

my $calls = "broker.activation_errors WHERE queue = 'reckless_queue'::regclass AND sqlstate = '57P02'";

$db->eventually("SELECT count(*) >= 3 FROM $calls", 't', 'a procedure that crashes the server is reported');
$db->eventually(
	"SELECT every(pause >= interval '1 s' * 2 ^ (n - 2)) FROM (
	     SELECT row_number() OVER w AS n, occurred_at - lag(occurred_at) OVER w AS pause
	     FROM $calls WINDOW w AS (ORDER BY occurred_at)) s",
	't', 'and called again after pauses that double');
$db->wait_for("SELECT coalesce(every(broker.cancel('reckless_queue', message_id)), true)
	FROM reckless_queue WHERE message_text = 'crash'");
$db->eventually("SELECT id FROM handled WHERE stream = 'recklessk'", 1, 'the queue goes on without that message');

done_testing();
