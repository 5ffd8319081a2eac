# A rollback asks for a reader even if a waiting receive wakes, and takes only some of its messages.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100');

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
$db->eventually('SELECT count(*) FROM work_queue', 0, 'no message is stranded');

# A reader may have been quicker than the waiting receive.
$db->sql("SELECT broker.alter_queue('work_queue', activation_enabled => false)");
$db->wait_until_idle;
$db->sql("SELECT broker.post('work')");
$_->quit for $holder, $waiter;

done_testing();
