# Crashes lose and double nothing, and a message that causes them cannot go on doing so.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use PostgreSQL::Test::Utils;
use SteadyLoad;
use Test::More;

my $db = BrokerDatabase->start('main', 'restart_after_crash = on', 'broker.worker_idle_timeout = 100');
my $node = $db->node;
my $load = SteadyLoad->install($db);

$db->sql(<<'SQL');
CREATE FUNCTION handle_or_crash(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF m.message_body = 'crash' THEN
        EXECUTE format('COPY (SELECT) TO PROGRAM %L', 'kill -9 ' || pg_backend_pid());
    END IF;
    PERFORM handle(m);
END $$;
CREATE FUNCTION handle_all(messages broker.message[]) RETURNS void LANGUAGE sql AS $$
    SELECT handle_or_crash(m) FROM unnest(messages) m $$;
SQL

my $turn = 0;

for my $victim ('broker reader', 'client backend', 'broker launcher', 'every process')
{
	$db->sql("SELECT broker.alter_queue('posts_queue', '" . ($turn++ % 2 ? 'handle' : 'handle_all') . "')");
	$load->start;
	$load->wait_for_progress for 1 .. 10;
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
	$load->wait_for_crash;
	$load->check("$victim killed");
}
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
	[ 'disable', 'handle_or_crash', 'SELECT NOT every(is_receive_enabled) FROM broker.service_queues' ],
	[ 'hold', 'handle_or_crash', "SELECT attempts > 0 FROM hold_queue", "retry_delay => '1 h'" ])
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
	SELECT handle_or_crash(m) FROM broker.receive('reckless_queue'::text) m \$\$");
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
