# What a reader outside the server waits on: event notifications, and CALL broker.wait.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep time);

my $db = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100',
	"broker.notification_timeout = '1h'");
my $node = $db->node;

$db->create_service('work', "on_poison => 'disable'");
$db->sql(<<'SQL');
SELECT broker.create_queue('events_queue');
SELECT broker.create_service('events', 'events_queue',
    '{http://schemas.microsoft.com/SQL/Notifications/PostEventNotification}');
SELECT broker.create_event_notification(event || ' to a service', 'work_queue', event, service => 'events'),
       broker.create_event_notification(event || ' to a channel', 'work_queue', event, channel => 'alerts')
FROM unnest('{queue_activation, queue_disabled}'::text[]) event;
CREATE VIEW events AS
    SELECT x.* FROM events_queue, XMLTABLE('/EVENT_INSTANCE' PASSING broker.as_xml(message_body) COLUMNS
        "EventType" text, "DatabaseName" text, "SchemaName" text, "ObjectName" text) x;
SQL

my $listener = $db->session;
my $activations = q{SELECT count(*) FROM events WHERE "EventType" = 'QUEUE_ACTIVATION'};

# psql shows notifications after each statement.
sub heard
{
	my ($event) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	while (time < $deadline)
	{
		my $output = $listener->query_safe('SELECT 1');
		return $1 if $output =~ /with payload "(.*"$event".*)" received/;
		sleep 0.02;
	}
	return;
}

sub post { $db->sql("SELECT broker.post('work', 'job')") }

$listener->query_safe('LISTEN alerts');

# PREPARE TRANSACTION refuses a transaction that has run NOTIFY.
$db->sql("BEGIN; SELECT broker.post('work', 'job'); PREPARE TRANSACTION 'post'");
$db->wait_until_idle;
$db->is($activations, 0, 'the sender raises no event');
$db->sql("COMMIT PREPARED 'post'");
$db->eventually('TABLE events', 'QUEUE_ACTIVATION|postgres|public|work_queue', 'a service is told (ACT-9)');
is( heard('queue_activation'),
	'{"event": "queue_activation", "database": "postgres", "schema": "public", "queue": "work_queue"}',
	'and a channel');
$db->is('SELECT state FROM broker.queue_monitors', 'NOTIFIED', 'the monitor shows it (ACT-7)');

post();
$db->wait_until_idle;
$db->is($activations, 1, 'no other is sent before a receive (ACT-9)');
$db->sql("SELECT broker.receive('work_queue', NULL)");
post();
$db->eventually($activations, 2, 'and one is, after it');

$db->sql("BEGIN; SELECT broker.receive('work_queue'); ROLLBACK;" x 5);
$db->eventually(q{SELECT count(*) FROM events WHERE "EventType" = 'BROKER_QUEUE_DISABLED'},
	1, 'a service is told of a poisoned queue (PSN-1)');
like(heard('queue_disabled'), qr/"queue": "work_queue"/, 'and a channel');
$listener->quit;

$db->sql("SELECT broker.purge('events_queue'), broker.alter_queue('work_queue', enabled => true)");
$db->eventually($activations, 1, 'enabling a queue that has messages announces them (ACT-2)');
$node->append_conf('postgresql.conf', 'broker.notification_timeout = 100');
$node->restart;
$db->eventually("SELECT ($activations) > 3", 't', 'it is repeated after a restart, and after the timeout');

$db->create_service('idle');

my $waiter = $db->session;
my $pid = $waiter->query_safe('SELECT pg_backend_pid()');
my %ways = (
	'a client' => "CALL broker.wait('idle_queue')",
	'a client in REPEATABLE READ' =>
	  "SET default_transaction_isolation = 'repeatable read'; CALL broker.wait('idle_queue')",
	'a DO block' => "DO \$\$ DECLARE ready bool; BEGIN
		PERFORM FROM idle_queue; CALL broker.wait('idle_queue', NULL, ready); ASSERT ready; END \$\$");

for my $way (sort keys %ways)
{
	$waiter->query_until(qr/started/, "\\echo started\n$ways{$way};\n");
	$db->eventually(
		"SELECT state, backend_xmin, backend_xid FROM pg_stat_activity
		 WHERE pid = $pid AND wait_event_type = 'Extension'",
		'active||', "$way waits without a snapshot");
	$db->sql("SELECT broker.post('idle', 'wake')");
	like($waiter->query_safe("SELECT count(*) FROM broker.receive('idle_queue')"),
		qr/^1$/m, "$way wakes, and the message is still there");
}
$waiter->quit;
$db->is("CALL broker.wait('idle_queue', '10 ms')", 'f', 'a timeout says that nothing is ready');

done_testing();
