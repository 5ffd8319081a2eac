# A timeout, a cancel or a full disk gives an error, and loses nothing.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SteadyLoad;
use Test::More;

my $db = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100');
my $load = SteadyLoad->install($db);

$db->sql("SELECT broker.alter_queue(q, activation_enabled => false, on_poison => 'ignore', retry_delay => '1 ms')
	FROM unnest('{posts_queue, dialog_queue}'::text[]) q");

$db->sql('SELECT send_round(n) FROM generate_series(1, 1000) n');

# The timeouts grow, so they strike ever later in a statement, until it has time enough.
for my $statement (
	'SELECT count(send_round(n)) FROM generate_series(1, 100) n',
	"SELECT count(handle(m)) FROM broker.receive('dialog_queue', 333) m",
	"SELECT count(handle(m)) FROM broker.receive('posts_queue', 777, max_groups => NULL) m")
{
	my $script = join '', map { "SET statement_timeout = $_; $statement;\nRESET statement_timeout;\n" } 1 .. 25;
	my (undef, undef, $messages) = $db->try_sql("\\set ON_ERROR_STOP off\n$script");

	is(join(' ', grep { $_ ne '57014' } $messages =~ /(?:ERROR|WARNING):  (\w+)/g), '', "timeouts in $statement");
}
$db->sql("SELECT broker.alter_queue(q, activation_enabled => true) FROM unnest('{posts_queue, dialog_queue}'::text[]) q");
$load->check('after timeouts');

$load->start;
for my $signal (qw(cancel terminate))
{
	$db->sql("SELECT pg_sleep(0.02), (SELECT count(pg_${signal}_backend(pid)) FROM pg_stat_activity
		WHERE backend_type LIKE 'broker %');" x 25);
	$load->wait_for_progress;
}
$load->stop;
$load->check('after workers are cancelled and terminated');

# Each of these would wait for ever.
my $holder = $db->session;
my $dialog = $db->sql("SELECT broker.begin_dialog('client', 'client')");

$db->create_service('empty');
$holder->query_safe("BEGIN; SELECT broker.send('$dialog'), broker.post('client', dedup_id => 'once')");
$db->fails("SET statement_timeout = 50; $_", '57014', $_ =~ s/$dialog/held/r)
  for "SELECT broker.receive('empty_queue', timeout => NULL)",
  "SELECT broker.lease('empty_queue', timeout => NULL)",
  "SELECT broker.get_conversation_group('empty_queue', NULL)",
  "CALL broker.wait('empty_queue')",
  "SELECT broker.receive('client_queue', conversation => '$dialog', timeout => NULL)",
  "SELECT broker.receive('client_queue', conversation => '$dialog', timeout => '1 h')",
  "SELECT broker.send('$dialog')",
  "SELECT broker.end_conversation('$dialog')",
  "SELECT broker.post('client', dedup_id => 'once')",
  "SELECT broker.drop_service('client', cascade => true)";
$holder->quit;
$db->node->stop;

# A limit on the size of files stands in for a full disk. WAL segments stay below it.
SKIP:
{
	skip 'prlimit is not installed', 6 unless grep { -x "$_/prlimit" } split /:/, $ENV{PATH};

	my $node = PostgreSQL::Test::Cluster->new('small');

	$node->init(extra => ['--wal-segsize=1']);
	$node->append_conf('postgresql.conf', "log_statement = none\nbroker.worker_idle_timeout = 100");
	$node->start;
	$db = BrokerDatabase->on($node);
	$db->sql(<<'SQL');
CREATE EXTENSION broker;
CREATE TABLE sent (id serial);
CREATE TABLE handled (id int, arrival serial, padding text);
ALTER TABLE handled ALTER padding SET STORAGE PLAIN;
CREATE FUNCTION handle(m broker.message) RETURNS void LANGUAGE sql AS $$
    INSERT INTO handled (id, padding) VALUES (broker.as_text(m.message_body)::int, repeat('x', 3000)) $$;
CREATE PROCEDURE fill() LANGUAGE plpgsql AS $$
DECLARE
    bodies text[];
BEGIN
    LOOP
        WITH new AS (INSERT INTO sent SELECT FROM generate_series(1, 20) RETURNING id)
        SELECT array_agg(rpad(id::text, 1000) ORDER BY id) INTO bodies FROM new;
        PERFORM broker.post_batch('work', bodies, key => 'k');
        COMMIT;
    END LOOP;
END $$;
SQL
	$db->create_service('work', "'handle'", 'activation_enabled => false', "retry_delay => '10 ms'");

	my ($postmaster) = slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/;

	system_or_bail('prlimit', "--pid=$postmaster", '--fsize=' . 2 * 1024 * 1024 . ':');
	like(($db->try_sql('CALL fill()'))[2], qr/could not extend file/, 'a send to a full disk fails');
	$db->is('SELECT count(*) > 1000, count(*) - (SELECT count(*) FROM sent) FROM work_queue',
		't|0', 'with its transaction');

	$db->sql("SELECT broker.alter_queue('work_queue', activation_enabled => true)");
	$db->eventually("SELECT count(*) > 0 FROM broker.activation_errors WHERE message ~ 'could not extend file'",
		't', 'a reader reports it');
	$db->is('SELECT count(*) > 0 FROM work_queue', 't', 'and leaves the messages');

	$node->restart;
	$db->sql("SELECT broker.redrive('work_queue')");
	$db->eventually('SELECT count(*) FROM work_queue', 0, 'they are handled once there is room');
	$db->is('SELECT array_agg(id ORDER BY arrival) = ARRAY(TABLE sent ORDER BY id) FROM handled',
		't', 'exactly once, in order');
}

done_testing();
