# Group locks where shared memory has no room for them, or loses them (LCK-1, LCK-4).

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main', 'broker.group_lock_slots = 1', 'max_prepared_transactions = 2');
my $take_all = "SELECT count(*) FROM broker.receive('work_queue', top => NULL, max_groups => NULL)";

sub post_keys
{
	my ($from, $to) = @_;
	$db->sql("SELECT broker.post('work', key => 'k' || i) FROM generate_series($from, $to) i");
	return;
}

$db->create_service('work', "on_poison => 'ignore'");
$db->create_service('client');

my $holder = $db->session;

post_keys(1, 50);
$holder->query_safe('BEGIN');
is($holder->query_safe($take_all), 50, 'a transaction takes more groups than there are slots');
post_keys(51, 100);
$holder->query_safe('SAVEPOINT more');
is($holder->query_safe($take_all), 50, 'and more in a savepoint');
post_keys(1, 120);
$db->is($take_all, 20, 'another gets only the other groups');
$holder->query_safe('ROLLBACK TO more');
$db->is($take_all, 100, "LCK-4: a rollback frees the savepoint's groups, and no others");
is($holder->query_safe($take_all), 50, 'the holder can take from its groups again');
$holder->query_safe('COMMIT');
$db->is('SELECT count(*) FROM broker.group_lock', 0, 'no lock leaves a row behind');

# The first few locks have slots, and the rest rows.  Nothing is taken from the dialog's group.
my $handle = $db->sql("SELECT broker.begin_dialog('client', 'work')");

post_keys(1, 20);
$holder->query_safe("BEGIN; SELECT broker.send('$handle', 'first'); $take_all; PREPARE TRANSACTION 'held'");
$holder->quit;
$db->node->stop('immediate');
$db->node->start;
post_keys(1, 25);
$db->is($take_all, 5, "a prepared transaction's groups are still held after a crash");
$db->fails("SET lock_timeout = 50; SELECT broker.send('$handle', 'second')", '55P03', 'and a sender waits');
$db->sql("COMMIT PREPARED 'held'; SELECT broker.send('$handle', 'second')");
$db->is($take_all, 21, 'until it ends');

my ($filler, $other) = ($db->session, $db->session);

$db->sql("SELECT broker.send('$handle', 'third'), broker.send('$handle', 'fourth')");
my $lease = $db->sql("SELECT format('%L, %s', message_id, attempts) FROM broker.lease('work_queue', '1 h')");

$filler->query_safe("BEGIN; SELECT broker.begin_dialog('client', 'work', related_group => gen_random_uuid())
	FROM generate_series(1, 10)");
is($other->query_safe("BEGIN; $take_all"), 0, 'a receive gets nothing from a leased group');
$db->is("SET lock_timeout = '10 s'; SELECT broker.nack('work_queue', $lease)", 't', 'and gives back its row');
$_->query_safe('ROLLBACK') for $filler, $other;

# A handle's last digit tells its own group and its target's.
$handle = $db->sql("SELECT broker.begin_dialog('client', 'work')");
my $group = substr($handle, 0, -1) . '5';

$other->query_safe("BEGIN; SELECT broker.begin_dialog('client', 'work', related_group => '$group')");
$db->sql("SELECT broker.send('$handle')");
$other->query_safe('COMMIT');
$db->is("SELECT service_name FROM broker.conversation_groups WHERE conversation_group_id = '$group'",
	'client', "DLG-4: a target avoids a group that is being joined in its name");

$group = substr($other->query_safe("BEGIN; SELECT broker.begin_dialog('client', 'work')"), 0, -1) . '4';
$db->fails("SET lock_timeout = 50; SELECT broker.begin_dialog('work', 'client', related_group => '$group')",
	'55P03', 'LCK-1: a new dialog holds its group');
$_->quit for $filler, $other;

# Each sender reads and rewrites a total under its dialog's lock, while a rival fills the slots.
$db->sql("CREATE TABLE totals AS SELECT i, broker.begin_dialog('client', 'work') AS handle, 0 AS total
	FROM generate_series(1, 12) i");
$db->node->pgbench(
	'--no-vacuum --client=6 --transactions=150',
	0,
	[qr/processed: 900\/900/],
	[qr/^$/],
	'senders contend for slots and rows',
	{
		'012_send' => q{
			\set first random(1, 9)
			BEGIN;
			SELECT broker.send(handle) FROM (SELECT * FROM totals WHERE i BETWEEN :first AND :first + 3 ORDER BY i) t;
			SELECT total FROM totals WHERE i = :first \gset
			UPDATE totals SET total = :total + 1 WHERE i = :first;
			COMMIT;}
	});
$db->is('SELECT sum(total) FROM totals', 900, 'no two held a group at once');

done_testing();
