# After pg_upgrade, a database carries on by itself.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Cwd qw(abs_path);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SteadyLoad;
use Test::More;

my $old = BrokerDatabase->start('old', 'broker.max_readers = 0');
my $new = PostgreSQL::Test::Cluster->new('new');

SteadyLoad->install($old);
$old->sql(<<'SQL');
SELECT send_round(n) FROM generate_series(1, 10) n;
SELECT broker.post('client', 'leased'), broker.post('client', 'late', deliver_at => now() + '1 h');
CREATE TABLE leased AS SELECT message_id, attempts FROM broker.lease('client_queue', '1 h');
SQL

my $identity = 'SELECT service_broker_guid, is_broker_enabled, is_copy FROM broker.databases';
my $before = $old->sql($identity);
my $bindir = $old->node->config_data('--bindir');

$old->sql("SELECT broker.begin_conversation_timer(handle, '500 ms') FROM load_dialog");
$old->node->stop;
$new->init(extra => [ '--encoding=UTF8', '--no-locale' ]);

# pg_upgrade leaves files where it is run.
my ($home, $old_data, $new_data) = map { abs_path($_) } '.', $old->node->data_dir, $new->data_dir;

chdir $PostgreSQL::Test::Utils::tmp_check or die "could not change directory: $!";
command_ok(
	[   'pg_upgrade', '--no-sync',
		'--old-bindir' => $bindir, '--old-datadir' => $old_data, '--old-port' => $old->node->port,
		'--new-bindir' => $bindir, '--new-datadir' => $new_data, '--new-port' => $new->port,
		'--socketdir' => $new->host
	],
	'pg_upgrade');
chdir $home or die "could not change directory: $!";
$new->start;

my $db = BrokerDatabase->on($new);

$db->is($identity, $before, 'it is the same broker, and no copy');
SteadyLoad->on($db)->check('the backlog');
$db->eventually('SELECT count(*) FROM client_queue WHERE message_type_name = broker.timer_type()',
	1, 'a timer fires');
$db->is("SELECT broker.ack('client_queue', message_id, attempts) FROM leased", 't', 'a lease goes on');
$db->is("SELECT count(*) FROM broker.find_messages('client_queue') WHERE state = 'delayed'", 1, 'and a delay');
$db->sql('SELECT send_round()');
SteadyLoad->on($db)->check('new messages');
$db->is("SELECT broker.drop_service('client', cascade => true), broker.drop_queue('client_queue')",
	'|', 'an old queue can be dropped');

done_testing();
