# A failure costs the message that is to blame, and no other, however the reader is written.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main', 'max_prepared_transactions = 20', 'restart_after_crash = on');
my $buries = "on_poison => 'dead_letter', max_attempts => 3, retry_delay => '1 ms'";
my $letters = "SELECT string_agg(broker.as_text(message_body), ',') FROM broker.dead_letters WHERE service_name = ANY";

# Each round is one transaction, which fails if it has the body "poison".
$db->sql(<<'SQL');
CREATE PROCEDURE read_round(queues regclass[]) LANGUAGE plpgsql AS $$
BEGIN
    IF 'poison' = ANY (ARRAY(SELECT broker.as_text(message_body) FROM unnest(queues) q, broker.receive(q))) THEN
        ROLLBACK;
    END IF;
END $$;
CREATE PROCEDURE lease_round() LANGUAGE plpgsql AS $$
DECLARE
    leased broker.message[] := ARRAY(SELECT m FROM generate_series(1, 10) n, broker.lease('leases_queue', '100 ms', n - n + 1) m);
BEGIN
    COMMIT;
    IF NOT EXISTS (SELECT FROM unnest(leased) WHERE broker.as_text(message_body) = 'poison') THEN
        PERFORM broker.ack('leases_queue', message_id, attempts) FROM unnest(leased);
    END IF;
END $$;
CREATE FUNCTION is_empty(VARIADIC queues regclass[]) RETURNS bool
    RETURN NOT EXISTS (SELECT FROM unnest(queues) q, broker.find_messages(q) WHERE state <> 'dead');
SQL

$db->create_service('leases', $buries);
$db->sql("SELECT broker.post('leases', body) FROM unnest('{1,2,3,4,poison,6,7,8,9,10}'::text[]) body");
$db->wait_for("CALL lease_round(); SELECT is_empty('leases_queue')");
$db->eventually("$letters ('{leases}')", 'poison', 'leases that one transaction takes singly fail together');

for my $bodies ([qw(poison good)], [qw(good poison)])
{
	my ($one, $two) = map {"$bodies->[0]_$_"} 1, 2;
	$db->create_service($_, $buries) for $one, $two;
	$db->sql("SELECT broker.post('$one', '$bodies->[0]'), broker.post('$two', '$bodies->[1]')");
	$db->wait_for("CALL read_round('{${one}_queue,${two}_queue}'); SELECT is_empty('${one}_queue', '${two}_queue')");
	$db->eventually("$letters ('{$one,$two}')", 'poison', "so do two queues' messages: @$bodies");
}

$db->create_service('strict', "on_poison => 'disable'");
$db->sql("SELECT broker.post('strict', body) FROM unnest('{1,2,3,4,poison,6}'::text[]) body");
$db->sql("CALL read_round(array_fill('strict_queue'::regclass, '{6}'));" x 8);
$db->is('SELECT broker.as_text(message_body) FROM strict_queue', "poison\n6",
	'under disable, the messages before a poison go through');

$db->create_service('prepared', "on_poison => 'dead_letter', max_attempts => 1");
$db->sql("SELECT broker.post('prepared', 'x', key => n::text) FROM generate_series(1, 20) n");
$db->sql(join '', map {"BEGIN; SELECT broker.receive('prepared_queue'); PREPARE TRANSACTION '$_';"} 1 .. 20);
$db->sql(join '', map {"ROLLBACK PREPARED '$_';"} 1 .. 20);
$db->eventually("SELECT count(*) FROM broker.dead_letters WHERE service_name = 'prepared'", 20,
	'each prepared receive that is rolled back counts');

$db->create_service($_) for qw(first second);
$db->sql("SELECT broker.create_topic('news'); SELECT broker.subscribe('news', 'first'), broker.subscribe('news', 'second');
	SELECT broker.post('news', 'x')");
my $late = $db->sql("SELECT format('%L, %s', message_id, attempts) FROM broker.lease('first_queue', '1 ms')");
$db->is("SELECT broker.ack('first_queue', message_id, attempts) FROM broker.lease('first_queue', timeout => '1 min')",
	't', 'another worker consumes a copy whose lease has run out');
$db->sql("SELECT broker.alter_service('second', queue => 'first_queue'); SELECT broker.lease('first_queue', '1 h')");
$db->is("SELECT broker.ack('first_queue', $late); SELECT state FROM broker.find_messages('first_queue')",
	"f\nleased", 'and the late ack leaves a further copy alone');

# The handler is in a parallel query for as long as the gate is shut.
$db->sql(<<'SQL');
CREATE TABLE handled ();
CREATE TABLE gate AS SELECT false AS is_open;
CREATE FUNCTION pass_gate() RETURNS bool PARALLEL SAFE LANGUAGE sql
    AS 'SELECT pg_sleep(600) FROM gate WHERE NOT is_open; SELECT true';
CREATE TABLE numbers AS SELECT generate_series(1, 1000);
CREATE FUNCTION in_parallel(broker.message) RETURNS void LANGUAGE plpgsql
    SET parallel_setup_cost = 0 SET min_parallel_table_scan_size = 0 SET parallel_leader_participation = off AS $$
BEGIN
    PERFORM count(pass_gate()) FROM numbers;
    INSERT INTO handled DEFAULT VALUES;
END $$;
SQL
$db->create_service('parallel', "'in_parallel', on_poison => 'dead_letter', max_attempts => 1");
my $sleeper = "FROM pg_stat_activity WHERE backend_type = 'parallel worker' AND wait_event = 'PgSleep'";

sub crash_beside_handler
{
	my ($victim) = @_;
	$db->sql("UPDATE gate SET is_open = false; SELECT broker.post('parallel')");
	$db->wait_for("SELECT EXISTS (SELECT $sleeper)");
	my $pid = $db->sql("UPDATE gate SET is_open = true; SELECT pid $victim LIMIT 1");
	kill 'KILL', $pid;
	$db->wait_for("SELECT is_empty('parallel_queue')");
	return $db->sql("SELECT count(*) FROM handled; SELECT count(*) FROM broker.dead_letters WHERE service_name = 'parallel'");
}

is(crash_beside_handler("FROM pg_stat_activity WHERE backend_type = 'walwriter'"),
	"1\n0", 'a handler in a parallel query is not charged for another process\'s crash');
is(crash_beside_handler($sleeper), "1\n1", 'but it is for its own worker\'s');

$db->create_service('ordered');
$db->sql("CREATE ROLE writer LOGIN IN ROLE pg_write_all_data; SELECT broker.post_batch('ordered', '{1,2}'::int[], key => 'k')");
$db->as('writer')->sql("SELECT setval('broker.positions', 1, false), setval('broker.object_ids', 1)");
$db->node->restart;
$db->create_service('newer');
$db->is("DO 'BEGIN PERFORM broker.post(''ordered'', 3, key => ''k''); END';
	SELECT string_agg(broker.as_text(message_body), '') FROM broker.receive('ordered_queue', NULL)",
	'123', 'setting the sequences back reorders nothing');

done_testing();
