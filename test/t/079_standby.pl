# Standbys, promotion, and shutting down whatever the workers are doing.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use IPC::Run;
use PostgreSQL::Test::Cluster;
use SteadyLoad;
use Test::More;

my $db = BrokerDatabase->start('primary', 'broker.worker_idle_timeout = 100', 'broker.max_readers = 0',
	'wal_level = replica', 'max_wal_senders = 4');
my $primary = $db->node;
my $standby = PostgreSQL::Test::Cluster->new('standby');

SteadyLoad->install($db);
$primary->backup('base');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->append_conf('postgresql.conf', 'broker.max_readers = -1');
$standby->start;

my $replica = BrokerDatabase->on($standby);

# A session on the standby sees queues that are created after it has cached the definitions.
my $peeker = $replica->session;

$peeker->query_safe('TABLE client_queue');
$db->create_service('later');
$db->sql("SELECT send_round(n) FROM generate_series(1, 10) n; SELECT broker.post('later', 'new')");
$primary->wait_for_catchup($standby);
is($peeker->query_safe('SELECT message_text FROM later_queue'), 'new', 'a standby can peek');
$peeker->quit;
$replica->is("SELECT count(*) FROM broker.find_messages('posts_queue')", 200, 'and look messages up');

my $views = $db->sql("SELECT string_agg(format('SELECT count(v) FROM %s v', oid::regclass), ';')
	FROM pg_class WHERE relnamespace = 'broker'::regnamespace AND relkind = 'v'");

ok($replica->sql($views), 'and read every view');
$replica->is("SET broker.stall_threshold = 0; SELECT * FROM broker.diagnose() WHERE object LIKE 'queue%'",
	'', 'its diagnosis does not miss the readers');
$replica->fails($_, '25006', "but not $_")
  for "SELECT broker.post('keyed')", "SELECT broker.receive('posts_queue')",
  "SELECT broker.lease('posts_queue')", "SELECT broker.create_queue('new')", "CALL broker.wait('posts_queue')";
$replica->is("SELECT count(*) FROM pg_stat_activity WHERE backend_type LIKE 'broker %'", 0, 'it runs no worker');

# The primary has no slot for a keeper, so these two stay overdue.
$primary->append_conf('postgresql.conf', 'max_worker_processes = 2');
$primary->restart;
$db->sql("SELECT broker.begin_conversation_timer(handle, '1 ms') FROM load_dialog;
	SELECT broker.post('later', 'delayed', deliver_at => clock_timestamp() + '100 ms')");
$primary->wait_for_catchup($standby);
$primary->stop('immediate');
$replica->is('SELECT count(*) FROM client_queue', 0, 'and fires no timer');
$standby->promote;
SteadyLoad->on($replica)->check('the backlog of a promoted standby');
$replica->eventually('SELECT message_type_name = broker.timer_type() FROM client_queue',
	't', 'its overdue timer fires');
$replica->eventually('SELECT count(*) FROM later_queue', 2, 'and its delayed post arrives');

# A shutdown that hangs makes pg_ctl fail.
$db = $replica;
$db->sql(<<'SQL');
CREATE PROCEDURE spin() LANGUAGE plpgsql AS $$
BEGIN
    PERFORM broker.receive('spin_queue');
    LOOP
        BEGIN PERFORM pg_sleep(1); EXCEPTION WHEN query_canceled OR OTHERS THEN END;
    END LOOP;
END $$;
CREATE PROCEDURE listen() LANGUAGE plpgsql AS $$
    BEGIN LOOP PERFORM broker.receive('listen_queue', timeout => NULL); COMMIT; END LOOP; END $$;
SQL
$db->create_service($_, "'$_'") for qw(spin listen);
$db->create_service('idle');
$db->sql("SELECT broker.post('spin'), broker.post('listen')");

my @clients = map { IPC::Run::start([ 'psql', '-X', '-d', $db->connstr, '-c', $_ ], '&>', \my $output) }
  "SELECT broker.receive('idle_queue', timeout => NULL)", "CALL broker.wait('idle_queue')";

$db->wait_for("SELECT count(*) FILTER (WHERE wait_event_type = 'Extension') = 3 AND bool_or(wait_event = 'PgSleep')
	FROM pg_stat_activity WHERE query ~ 'idle_queue|listen|spin' AND state = 'active'");
ok($standby->stop('fast', fail_ok => 1), 'fast shutdown during a loop and three waits');
$_->finish for @clients;

$standby->append_conf('postgresql.conf', "synchronous_standby_names = 'absent'");
$standby->start;
$db->is('SELECT count(*) FROM spin_queue', 1, 'the message that the loop held is back');
$db->sql('SET synchronous_commit = local; SELECT send_round()');
$db->wait_for("SELECT count(*) > 0 FROM pg_stat_activity
	WHERE backend_type = 'broker reader' AND wait_event = 'SyncRep'");
ok($standby->stop('fast', fail_ok => 1), 'fast shutdown while workers wait for an absent standby');

$standby->append_conf('postgresql.conf', "synchronous_standby_names = ''");
$standby->start;
SteadyLoad->on($db)->check('after it');

done_testing();
