# A full disk is no message's fault, and a queue can be drained without writing to it.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use BrokerDiagnosis;
use Test::More;

my $db = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100');

# Filling a real one takes a file system of our own, so the error is raised by hand.
$db->sql(<<'SQL');
CREATE TABLE disk AS SELECT true AS is_full;
CREATE FUNCTION write(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (TABLE disk) THEN
        RAISE disk_full;
    END IF;
END $$;
SQL
my @strict = ("on_poison => 'dead_letter'", 'max_attempts => 1');
$db->create_service('handled', "'write'", @strict);
$db->create_service('polled', @strict, "history => '1 day'");
$db->sql("SELECT broker.post('handled'), broker.post_batch('polled', array_fill('x'::text, '{100}'))");

$db->wait_for("SELECT count(*) >= 3 FROM broker.activation_errors WHERE sqlstate = '53100'");
$db->fails("SELECT write(m) FROM broker.receive('polled_queue') m", '53100', 'a receive fails') for 1 .. 2;
$db->sql('UPDATE disk SET is_full = false');
$db->eventually('SELECT count(*) FROM handled_queue', 0, 'the handler goes on once there is room');
$db->is('SELECT count(*), max(attempts) FROM polled_queue', '100|0', 'no message is charged');
$db->is('SELECT count(*) FROM broker.dead_letters', 0, 'and none is a dead letter');

my $remedy = finds($db, 'polled_queue: .* found a disk full', 'diagnose reports it');
my ($alter, $receive) = $remedy =~ /^-- (SELECT [^;]*)/mg;
my $storage = $db->sql("SELECT 'messages_' || id FROM broker.queue_def WHERE relation = 'polled_queue'::regclass");

$db->sql($alter);
$db->is("BEGIN; $receive \\g /dev/null\n"
	  . "SELECT n_tup_ins + n_tup_upd FROM pg_stat_xact_all_tables WHERE relname = '$storage'; COMMIT",
	0, 'and gives a receive that writes no row');
$db->is('SELECT count(*) FROM polled_queue', 0, 'which drains the queue');

done_testing();
