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

# Each of these crashes the server on the same message.
$db->sql(<<'SQL');
CREATE PROCEDURE commit_each() LANGUAGE plpgsql AS $$
BEGIN
    LOOP
        PERFORM handle_or_crash(m) FROM broker.receive('each_queue'::text) m;
        EXIT WHEN NOT FOUND;
        COMMIT;
    END LOOP;
END $$;
CREATE FUNCTION read_another(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM broker.post('client', 'aside');
    PERFORM broker.receive('client_queue'::text);
    PERFORM handle_or_crash(m);
END $$;
CREATE PROCEDURE commit_once() LANGUAGE plpgsql AS $$
BEGIN
    LOOP
        PERFORM handle_or_crash(m) FROM broker.receive('once_queue'::text) m;
        EXIT WHEN NOT FOUND;
    END LOOP;
END $$;
SQL

# A batch costs one crash more, in which nobody is charged.
for my $case (
	[ 'all', 'dead_letter', 'handle_all', 3 ],
	[ 'each', 'dead_letter', 'commit_each', 2 ],
	[ 'once', 'dead_letter', 'commit_once', 3 ],
	[ 'another', 'dead_letter', 'read_another', 2 ],
	[ 'off', 'disable', 'handle_or_crash', 2 ],
	[ 'held', 'hold', 'handle_or_crash', 1, '1 h' ])
{
	my ($name, $policy, $routine, $crashes, $delay) = @$case;
	my $log_start = -s $node->logfile;
	my $is_set_aside = {
		dead_letter => "SELECT reason ~ 'failed 2 times, last with 57P02' FROM broker.dead_letters
		                WHERE service_name = '$name' AND message_body = 'crash'",
		disable => "SELECT NOT is_receive_enabled FROM broker.service_queues WHERE name = '${name}_queue'",
		hold => "SELECT state = 'held' FROM broker.find_messages('${name}_queue') WHERE message_body = 'crash'"
	}->{$policy};

	$db->create_service($name, "'$routine'", "on_poison => '$policy'", 'max_attempts => 2',
		"retry_delay => '" . ($delay // '10 ms') . "'");
	$db->try_sql("SELECT broker.post_batch('$name', ARRAY['1', '2', 'crash'])");
	$db->eventually(
		"SELECT ($is_set_aside), count(*) FROM handled WHERE stream = '$name' AND id < 3",
		't|2', "$routine, $policy: a message that crashes the server is set aside");
	$db->wait_until_idle;
	is(scalar(() = slurp_file($node->logfile, $log_start) =~ /terminated by signal 9/g),
		$crashes, "$routine, $policy: after no more crashes than it takes");
	$db->is("SELECT count(*), max(sqlstate) FROM broker.activation_errors WHERE queue = '${name}_queue'::regclass",
		"$crashes|57P02", "$routine, $policy: each is reported");
}

# A message that is being handled when something else stops its reader is not to blame.
$db->sql(<<'SQL');
CREATE FUNCTION dawdle(m broker.message) RETURNS void LANGUAGE sql AS 'SELECT pg_sleep(1000)';
SQL
$db->create_service('innocent', "'dawdle'", "on_poison => 'dead_letter'", 'max_attempts => 1');
$db->sql("SELECT broker.post('innocent')");

my $dawdler = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
my %mishaps = (
	'another process crashes' => sub {
		$db->try_sql("SELECT handle_or_crash(jsonb_populate_record(NULL::broker.message, '{\"message_body\": \"crash\"}'))");
	},
	'the server is stopped at once' => sub { $node->stop('immediate'); $node->start },
	'the server is restarted' => sub { $node->restart },
	'its database is copied' => sub { BrokerDatabase->on($node, 'template1')->sql('CREATE DATABASE copy TEMPLATE postgres') });

for my $mishap (sort keys %mishaps)
{
	$db->wait_for("SELECT EXISTS ($dawdler)");

	my $pid = $db->sql($dawdler);

	$mishaps{$mishap}->();
	$db->wait_for("SELECT EXISTS ($dawdler AND pid <> $pid)");
	$db->is(
		"SELECT state, attempts, (SELECT count(*) FROM broker.activation_errors WHERE queue = 'innocent_queue'::regclass)
		 FROM broker.find_messages('innocent_queue')", 'ready|0|0', "nobody is charged when $mishap");
}

done_testing();
