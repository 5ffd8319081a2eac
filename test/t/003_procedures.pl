# Routines without arguments, which run their own loop, and routines that cannot run at all.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100');

$db->sql(<<'SQL');
CREATE TABLE handled (service text, body text, xid xid8 DEFAULT pg_current_xact_id());
CREATE FUNCTION take(queue regclass, timeout interval = '0') RETURNS bool LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO handled
    SELECT service_name, broker.as_text(message_body) FROM broker.receive(queue, timeout => timeout);
    RETURN FOUND;
END $$;
SQL

sub define
{
	my ($name, $body) = @_;
	$db->sql("CREATE OR REPLACE PROCEDURE $name() LANGUAGE plpgsql AS \$\$ BEGIN $body END \$\$");
}

sub post
{
	my ($service, $count) = @_;
	$db->sql("SELECT broker.post('$service', n) FROM generate_series(1, $count) n");
}

sub handled { return "SELECT count(*) FROM handled WHERE service = '$_[0]'" }
sub errors  { return "broker.activation_errors WHERE queue = '$_[0]_queue'::regclass" }
sub readers { return "broker.activated_tasks WHERE queue_name = '$_[0]_queue'" }

define('drain', "WHILE take('drain_queue') LOOP COMMIT; END LOOP;");
$db->create_service('drain', "'drain'", 'max_readers => 3');
post('drain', 500);
$db->eventually('SELECT count(*), count(DISTINCT body), count(DISTINCT xid) FROM handled',
	'500|500|500', 'a procedure loops and commits (ACT-5, ACT-6)');

$db->sql("CREATE FUNCTION once() RETURNS bool RETURN take('once_queue'::text)");
$db->create_service('once', "'once'");
post('once', 20);
$db->eventually(handled('once'), 20, 'a function is called again while messages remain');
$db->eventually('SELECT DISTINCT state FROM broker.queue_monitors', 'INACTIVE', 'idle monitors (ACT-7)');
$db->is('SELECT count(*) FROM broker.activation_errors', 0, 'finding the queue empty is no failure');

define('half', "PERFORM take('half_queue'); COMMIT; PERFORM take('half_queue'); RAISE 'halfway';");
$db->create_service('half', "'half'");
post('half', 3);
$db->eventually(handled('half'), 3, 'what a failing procedure had not committed comes back');
$db->eventually('SELECT DISTINCT sqlstate, message FROM ' . errors('half'),
	'P0001|halfway', 'its error is reported (ACT-6)');

# ACT-8, except that it is tried again.
define('lazy', '');
$db->create_service('lazy', "'lazy'");
post('lazy', 3);
$db->eventually("SELECT count(*) >= 4 FROM @{[ errors('lazy') ]} AND sqlstate = 'SB040'",
	't', 'returning without receiving is reported and retried');
$db->is("SELECT max(occurred_at) - min(occurred_at) > '0.5 s' FROM " . errors('lazy'),
	't', 'with pauses');
$db->is("SELECT state FROM broker.queue_monitors WHERE queue_name = 'lazy_queue'",
	'NOTIFIED', 'the monitor shows it (ACT-7)');
define('lazy', "PERFORM take('lazy_queue');");
$db->eventually(handled('lazy'), 3, 'replacing the procedure is all that it takes');

my (undef, undef, $messages) = $db->try_sql(
	"SELECT broker.create_queue('late_queue', 'late'); SELECT broker.create_service('late', 'late_queue')");
like($messages, qr/WARNING: .*late/, 'a missing routine is a warning');
post('late', 3);
$db->eventually('SELECT DISTINCT sqlstate FROM ' . errors('late'), '42883', 'and is reported');
$db->is('SELECT count(*), max(attempts) FROM late_queue', '3|0', 'its messages are not to blame');
define('late', "PERFORM take('late_queue');");
$db->eventually(handled('late'), 3, 'they are handled once it exists');

# RCV-7, QUE-2: each of these would loop for ever.
my %loops = (
	waiting => "LOOP PERFORM take('waiting_queue', NULL); COMMIT; END LOOP;",
	polling => "LOOP PERFORM take('polling_queue'), pg_sleep(0.01); END LOOP;",
	calling => "LOOP PERFORM take('calling_queue'); DECLARE ready bool;
		BEGIN CALL broker.wait('calling_queue', NULL, ready); END; END LOOP;");
for my $name (sort keys %loops)
{
	define($name, $loops{$name});
	$db->create_service($name, "'$name'");
	post($name, 1);
	$db->wait_for("SELECT count(*) = 1 FROM broker.queue_monitors
		WHERE queue_name = '${name}_queue' AND (last_empty_rowset_time IS NOT NULL OR tasks_waiting > 0)");
	$db->sql("SELECT broker.alter_queue('${name}_queue', enabled => false)");
	$db->eventually('SELECT count(*) FROM ' . readers($name), 0, "disabling stops a $name reader");
}

define('patient', $loops{waiting} =~ s/waiting/patient/r);
$db->create_service('patient', "'patient'");
post('patient', 1);
$db->wait_for("SELECT (@{[ handled('patient') ]}) = 1");
$db->sql("SELECT broker.alter_queue('patient_queue', activation_enabled => false)");
post('patient', 1);
$db->eventually(handled('patient'), 2, 'turning activation off spares a running reader (ACT-5)');
$db->sql("SELECT broker.drop_queue('patient_queue', cascade => true)");
$db->eventually("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'broker reader'",
	0, 'dropping its queue stops it (RCV-7)');

my $leave = <<'SQL';
PERFORM broker.drop_service('doomed', cascade => true), broker.drop_queue('doomed_queue');
DROP ROUTINE doomed;
INSERT INTO handled VALUES ('doomed');
SQL
my $runs = 0;
for my $case (
	[ 'a procedure', 'PROCEDURE doomed()', "PERFORM broker.receive('doomed_queue'); $leave COMMIT;" ],
	[ 'a handler', 'FUNCTION doomed(m broker.message) RETURNS void', $leave ],
	[ 'a batch handler', 'FUNCTION doomed(m broker.message[]) RETURNS void', $leave ])
{
	my ($kind, $signature, $body) = @$case;

	$db->sql("CREATE $signature LANGUAGE plpgsql AS \$\$ BEGIN $body END \$\$");
	$db->create_service('doomed', "'doomed'");
	post('doomed', 3);
	$db->eventually("SELECT to_regclass('doomed_queue'), to_regproc('doomed'), (@{[ handled('doomed') ]})",
		'||' . ++$runs, "$kind drops its service, its queue and itself");
}
$db->wait_until_idle;
ok(!$db->node->log_contains(qr/"broker \w+" .* exited with exit code/), 'no worker died');

done_testing();
