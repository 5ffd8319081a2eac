# Topics, leases, delays, duplicates, half messages and history survive a crash and a dump.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use PostgreSQL::Test::Utils;
use Test::More;

my $server = BrokerDatabase->start('main');
my $db = $server->create_database('original');

$db->sql('CREATE EXTENSION broker; CREATE ROLE subscriber');
$db->create_service('jobs', "history => '1 h'");
$db->create_service($_) for qw(tagged filtered checker soon);
$db->sql(<<'SQL');
SELECT broker.create_topic('//shop/News'), broker.create_topic('work', 'one_subscriber');
GRANT SELECT ON "//shop/News" TO subscriber;
GRANT INSERT ON tagged_queue TO subscriber;
SET ROLE subscriber;
SELECT broker.subscribe('//shop/News', 'tagged', '{red}');
RESET ROLE;
SELECT broker.subscribe('//shop/News', 'filtered', filter => '$.body > 1');

SELECT broker.post_batch('jobs', '{past, acked, leased, behind}'::text[], key => 'k');
SELECT FROM broker.receive('jobs_queue');
CREATE TABLE leased AS
    SELECT broker.as_text(message_body) AS body, message_id FROM broker.lease('jobs_queue', '1 h', 2);
SELECT broker.ack('jobs_queue', message_id, 0) FROM leased WHERE body = 'acked';
SELECT broker.post('jobs', 'held');
SELECT broker.nack('jobs_queue', message_id, 0, '1 h') FROM broker.lease('jobs_queue');
CREATE TABLE ids AS SELECT
    broker.post('jobs', 'delayed', deliver_at => now() + '1 day', ttl => '1 h', dedup_id => 'd') AS delayed,
    broker.post_half('jobs', 'half', 'checker', key => 'k', check_after => '1 h') AS half;

-- These fall due only in a broker that is enabled again, after the crash or the restore.
SELECT broker.disable_broker();
SELECT broker.post('soon', 'abandoned');
SELECT FROM broker.lease('soon_queue', '1 ms');
SELECT broker.post('soon', 'due', deliver_at => clock_timestamp() + '50 ms'),
       broker.post('soon', 'expired', ttl => '1 ms'),
       broker.post_half('soon', 'unsettled', 'checker', check_after => '0', check_every => '1 ms', max_checks => 1);
SQL

my $contents = join ';', "SELECT * FROM broker.find_messages('jobs_queue') ORDER BY queuing_order",
  map { "SELECT * FROM broker.$_ v ORDER BY v::text" } qw(topics subscriptions half_messages);
my $expected = $db->sql($contents);
my $dump = PostgreSQL::Test::Utils::tempdir . '/dump';
my $copy = $server->create_database('copy');

command_ok([ 'pg_dump', '--format=custom', "--file=$dump", $db->connstr ], 'dump');
command_ok([ 'pg_restore', '--exit-on-error', '-d', $copy->connstr, $dump ], 'restore');

# What is not committed at the crash is undone.
my $session = $db->session;
$session->query_safe(
	"BEGIN; SELECT broker.ack('jobs_queue', message_id, 0) FROM leased;
	 SELECT broker.commit_half(half), broker.cancel('jobs_queue', delayed),
	        broker.post('//shop/News', 9, tag => 'red', dedup_id => 'lost') FROM ids;
	 SELECT count(*) FROM jobs_queue");
$server->sql('SELECT pg_switch_wal()');
$server->node->stop('immediate');
$session->quit;
$server->node->start;

sub receive
{
	my ($service) = @_;
	return "SELECT string_agg(broker.as_text(message_body), ',')
		FROM broker.receive('${service}_queue', NULL, max_groups => NULL);";
}

my $soon = "SELECT string_agg(broker.as_text(message_body) || ':' || state, ',' ORDER BY message_body)
	FROM broker.find_messages('soon_queue')";

for my $case ([ crash => $db ], [ dump => $copy ])
{
	my ($name, $after) = @$case;

	$after->is($contents, $expected, "$name: everything is there");
	$after->sql('SELECT broker.enable_broker()');
	$after->eventually($soon, 'abandoned:ready,due:ready,expired:dead,unsettled:dead', "$name: what is due happens");
	$after->is('SELECT count(*) FROM checker_queue', 1, "$name: the checker was asked");
	$after->is(receive('jobs'), '', "$name: a lease still holds its key, and a nack its message");
	$after->is("SELECT broker.post('jobs', 'again', dedup_id => 'd') = delayed, broker.commit_half(half) FROM ids",
		't|t', "$name: a duplicate is known, and a half message can be settled");
	$after->is("SELECT broker.ack('jobs_queue', message_id, 0) FROM leased ORDER BY body;" . receive('jobs'),
		"f\nt\nbehind,half", "$name: the lease can be ended");
	$after->is("SELECT broker.replay('jobs_queue', '-infinity');" . receive('jobs'),
		"5\npast,acked,leased,behind,half", "$name: the history is replayed in order");
	$after->sql("SELECT broker.post('//shop/News', 1, tag => 'red', dedup_id => 'lost'), broker.post('//shop/News', 2)");
	$after->is(receive('tagged') . receive('filtered'), "1\n2", "$name: subscriptions still choose");
}

# No call tells the keeper of these: it has to find them after the restart.
$db->sql(
	"SELECT broker.purge('soon_queue'), broker.post('soon', 'abandoned');
	 SELECT FROM broker.lease('soon_queue', '1 s');
	 SELECT broker.post('soon', 'due', deliver_at => clock_timestamp() + '1 s'),
	        broker.post_half('soon', 'unsettled', 'checker', check_after => '1 s')");
$server->node->stop('immediate');
$server->node->start;
$db->eventually('SELECT count(*), sum(attempts), (SELECT count(*) FROM checker_queue) FROM soon_queue',
	'2|1|2', 'leases, delays and checks fall due after a crash');

done_testing();
