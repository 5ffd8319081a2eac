# Twenty databases share the default worker slots, beside routines that never return.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100');
my $node = $db->node;
my $model = $db->create_database('model');

$model->sql(<<'SQL');
CREATE EXTENSION broker;
CREATE TABLE handled (service text, body text);
CREATE FUNCTION handle(m broker.message) RETURNS void LANGUAGE sql AS $$
    INSERT INTO handled VALUES (m.service_name, broker.as_text(m.message_body)) $$;
CREATE FUNCTION take(queue regclass, timeout interval = '0') RETURNS void LANGUAGE sql AS $$
    SELECT handle(m) FROM broker.receive(queue, timeout => timeout) m $$;

CREATE PROCEDURE waiting() LANGUAGE plpgsql AS $$
    BEGIN LOOP PERFORM take('waiting_queue', NULL); COMMIT; END LOOP; END $$;
CREATE PROCEDURE polling() LANGUAGE plpgsql AS $$
    BEGIN LOOP PERFORM take('polling_queue'); COMMIT; PERFORM pg_sleep(0.02); END LOOP; END $$;
CREATE PROCEDURE calling() LANGUAGE plpgsql AS $$
    DECLARE ready bool;
    BEGIN LOOP CALL broker.wait('calling_queue', NULL, ready); PERFORM take('calling_queue'); END LOOP;
    END $$;

-- This one enters each receive with a post that is not yet written, and must not lose it.
CREATE PROCEDURE busy() LANGUAGE plpgsql AS $$
DECLARE
    m broker.message;
BEGIN
    LOOP
        SELECT * INTO m FROM broker.receive('busy_queue');
        CONTINUE WHEN NOT FOUND;
        PERFORM handle(m), broker.post('busy', broker.as_text(m.message_body)::int + 1);
        COMMIT;
        PERFORM broker.post('receipts'), broker.get_conversation_group('busy_queue'), pg_sleep(0.02);
        COMMIT;
    END LOOP;
END $$;

CREATE PROCEDURE deaf() LANGUAGE sql AS $$ SELECT pg_sleep(1e6) $$;
CREATE PROCEDURE stuck() LANGUAGE plpgsql AS $$
    BEGIN PERFORM take('stuck_queue'), pg_sleep(1e6); END $$;
SQL

my @shops = map { $db->create_database("shop$_", 'TEMPLATE model STRATEGY file_copy') } 1 .. 20;
my @loops = qw(waiting polling calling);

sub handled
{
	return "SELECT count(*), count(DISTINCT body) FROM handled WHERE service = '$_[0]'";
}

sub post
{
	my ($shop, $service, $from, $to) = @_;
	$shop->sql("SELECT broker.post('$service', n, key => n::text) FROM generate_series($from, $to) n");
}

$_->create_service('inbox', "'handle'", 'max_readers => 50') for @shops;

# Seven loops are more than there are slots.
for my $shop (@shops[ 0, 1 ])
{
	$shop->create_service($_, "'$_'", 'max_readers => 50') for @loops;
	post($shop, $_, 1, 10) for @loops;
}
$shops[2]->create_service('receipts');
$shops[2]->create_service('busy', "'busy'");
post($shops[2], 'busy', 1, 1);
post($_, 'inbox', 1, 100) for @shops;

$_->eventually(handled('inbox'), '100|100', 'progress in ' . $_->name) for @shops;
for my $shop (@shops[ 0, 1 ])
{
	post($shop, $_, 11, 20) for @loops;
	$shop->eventually(handled($_), '20|20', "a $_ loop takes its turns in " . $shop->name) for @loops;
}
$shops[2]->is('SELECT count(*) - (SELECT count(*) FROM receipts_queue) IN (0, 1) FROM handled
	WHERE service = \'busy\'', 't', 'a loop that makes way loses none of its work');
$_->is('SELECT count(*) FROM broker.activation_errors', 0, 'and is not blamed in ' . $_->name)
  for @shops[ 0 .. 2 ];
ok(!$node->log_contains(qr/"broker \w+" .* exited with exit code/), 'no worker died');
$db->sql('DROP DATABASE ' . shift(@shops)->name) for 1 .. 3;

# Seven keepers that always have a deadline at hand are more than there are slots, too.
for my $shop (@shops[ 0 .. 6 ])
{
	$shop->create_service('alarms');
	$shop->sql("SELECT broker.post('alarms', n, deliver_at => now() + n * interval '0.1 s')
		FROM generate_series(1, 3000) n");
}
post($shops[7], 'inbox', 101, 110);
$shops[7]->eventually(handled('inbox'), '110|110', 'busy keepers make way for a reader');
$_->eventually('SELECT count(*) > 0 FROM alarms_queue', 't', 'and for each other') for @shops[ 0 .. 6 ];
$db->sql('DROP DATABASE ' . shift(@shops)->name) for 1 .. 7;

# These readers hold a message each, so nothing can make them leave.
my $stuck = shift @shops;

$stuck->create_service('stuck', "'stuck'", 'max_readers => 50');
post($stuck, 'stuck', 1, 50);
$stuck->wait_for("SELECT count(*) >= 4 FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
post($shops[0], 'inbox', 101, 110);
$shops[0]->eventually(handled('inbox'), '110|110', 'one queue cannot take the last slot');

$shops[1]->create_service('deaf', "'deaf'");
post($shops[1], 'deaf', 1, 1);
$db->wait_for("SELECT count(*) = 5 FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
post($shops[2], 'inbox', 101, 110);
$shops[2]->eventually(handled('inbox'), '110|110', 'nor can a routine that never receives');
$db->sql('DROP DATABASE ' . $shops[1]->name);

$node->append_conf('postgresql.conf', 'broker.max_readers = 4');
$node->restart;
$stuck->wait_for("SELECT count(*) = 4 FROM pg_stat_activity WHERE wait_event = 'PgSleep'");

my $log_start = -s $node->logfile;

post($shops[0], 'inbox', 111, 120);
ok($node->wait_for_log(qr/WARNING: .* waiting for background worker slots/, $log_start),
	'a lasting shortage is logged');
$node->append_conf('postgresql.conf', 'broker.max_readers = 5');
$node->reload;
$shops[0]->eventually(handled('inbox'), '120|120', 'and ends when the setting is raised');

done_testing();
