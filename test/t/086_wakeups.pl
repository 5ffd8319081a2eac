# Waiting receives are woken one at a time, and yet no message is stranded (RCV-6).

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100', 'max_prepared_transactions = 1');

$db->sql('CREATE FUNCTION consume(m broker.message) RETURNS void LANGUAGE sql AS $$ SELECT $$');
$db->create_service('work');
$db->sql("SELECT broker.post('work', n) FROM generate_series(1, 10) n");

my ($holder, $waiter) = ($db->session, $db->session);
my $pid = $waiter->query_safe('SELECT pg_backend_pid()');

$holder->query_safe("BEGIN; SELECT broker.receive('work_queue', NULL)");
$db->sql("SELECT broker.alter_queue('work_queue', 'consume')");
$db->wait_until_idle;
$waiter->query_until(qr/started/, "\\echo started\nSELECT broker.receive('work_queue', timeout => NULL);\n");
$db->wait_for("SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = $pid");
$holder->query_safe('ROLLBACK');
$db->eventually('SELECT count(*) FROM work_queue', 0, 'a rollback asks for a reader, though a waiting receive takes one message');

# A reader may have been quicker than the waiting receive.
$db->sql("SELECT broker.alter_queue('work_queue', activation_enabled => false)");
$db->wait_until_idle;
$db->sql("SELECT broker.post('work')");
$_->quit for $holder, $waiter;

sub start_waiting
{
	my ($queue, $timeout, $first) = @_;
	my $session = $db->session;
	my $own_pid = $session->query_safe('SELECT pg_backend_pid()');

	$session->query_safe('BEGIN;' . ($first // ''));
	$session->query_until(qr/started/,
		"\\echo started\nSELECT broker.as_text(message_body) FROM broker.receive('$queue', timeout => $timeout);\n");
	$db->wait_for("SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = $own_pid");
	return $session;
}

$db->create_service('shared');

my @waiters = map { start_waiting('shared_queue', 'NULL') } 1 .. 3;

$db->sql("SELECT broker.post('shared', 'each') FROM generate_series(1, 3)");
is($_->query_safe('COMMIT'), 'each', 'one commit reaches a waiter for each message') for @waiters;
$_->quit for @waiters;

$db->sql("SELECT broker.post('shared', 'first', key => 'k')");
@waiters = (
	start_waiting('shared_queue', 'NULL', "SELECT broker.receive('shared_queue')"),
	start_waiting('shared_queue', 'NULL'));
$db->sql("SELECT broker.post('shared', 'second', key => 'k')");
is($waiters[0]->query_safe('COMMIT'), 'second', 'a waiter is woken for a group that it holds');

# The last to wait is the one that learns when the message is due, and it leaves before then.
$db->sql("SELECT broker.post('shared', 'last')");
$waiters[1]->query_safe('COMMIT');
$_->quit for @waiters;
$db->sql("SELECT broker.post('shared', 'held')");

my $lease = $db->sql("SELECT format('%L, %s', message_id, attempts) FROM broker.lease('shared_queue', '1 h')");

@waiters = (start_waiting('shared_queue', 'NULL'), start_waiting('shared_queue', "'1 s'"));
$db->sql("SELECT broker.nack('shared_queue', $lease, delay => '1.5 s')");
is($waiters[0]->query_safe('COMMIT'), 'held', 'a waiter that times out leaves a held message to another');
$_->quit for @waiters;

# While a receive waits no reader is planned, so one that times out must see to that.
$db->sql("SELECT broker.purge('work_queue'); SELECT broker.post('work')");
$lease = $db->sql("SELECT format('%L, %s', message_id, attempts) FROM broker.lease('work_queue', '1 h')");
$db->sql("SELECT broker.alter_queue('work_queue', activation_enabled => true)");
$db->wait_until_idle;
$waiter = start_waiting('work_queue', "'1 s'");
$db->sql("SELECT broker.nack('work_queue', $lease, delay => '1.5 s')");
$db->eventually('SELECT count(*) FROM work_queue', 0, 'a reader takes over from a waiter whose transaction stays open');
$waiter->quit;

my $disabled = $db->session;

$disabled->query_until(qr/started/,
	"\\echo started\nDO \$\$ BEGIN PERFORM broker.receive('shared_queue', timeout => NULL); EXCEPTION WHEN OTHERS THEN END \$\$;\n");
$db->wait_for("SELECT waiters = 1 FROM broker.queue_stats WHERE queue = 'shared_queue'::regclass");
$db->sql("BEGIN; SELECT broker.alter_queue('shared_queue', enabled => false); PREPARE TRANSACTION 'off'");
$db->sql("COMMIT PREPARED 'off'");
is($disabled->query_safe("SELECT 'woken'"), 'woken', 'RCV-7: a prepared transaction that disables the queue ends a wait');
$disabled->quit;

# A reader that is stirred falls asleep again, and so is the first to be called.
$db->sql("ALTER SYSTEM SET broker.worker_idle_timeout = '1 h'; SELECT pg_reload_conf();
	CREATE PROCEDURE dawdle() LANGUAGE plpgsql AS
	\$\$ BEGIN PERFORM pg_advisory_xact_lock(1); PERFORM broker.receive('slow_queue'); END \$\$");
$db->create_service('slow', "activation => 'dawdle'");
$db->sql("SELECT broker.post('slow')");
$db->wait_for("SELECT depth = 0 AND waiters = 1 FROM broker.queue_stats WHERE queue = 'slow_queue'::regclass");
$waiter = start_waiting('slow_queue', 'NULL', 'SELECT pg_advisory_xact_lock(1)');
$db->sql("SELECT pg_log_backend_memory_contexts(pid) FROM pg_stat_activity WHERE backend_type = 'broker reader'");
$db->node->wait_for_log(qr/Grand total/);
$db->wait_for("SELECT waiters = 2 FROM broker.queue_stats WHERE queue = 'slow_queue'::regclass");
$db->sql("SELECT broker.post('slow', 'passed on')");
is($waiter->query_safe('COMMIT'), 'passed on', 'a routine that is slow to receive leaves the message to a waiter');
$waiter->quit;

done_testing();
