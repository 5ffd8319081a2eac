# Without the preload, the extension says what to set, and harms nothing.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main');
my $node = $db->node;

sub restart_with
{
	my ($libraries) = @_;
	$node->append_conf('postgresql.conf', "shared_preload_libraries = '$libraries'");
	$node->restart;
}

$db->create_service('inbox');
$db->sql("SELECT broker.post('inbox', 'kept')");
restart_with('');

my $fresh = $db->create_database('fresh');
my %refused = (
	'CREATE EXTENSION broker' => $fresh,
	map { $_ => $db } (
		"SELECT broker.post('inbox', 'lost')",
		"SELECT broker.begin_dialog('inbox', 'inbox')",
		"SELECT broker.receive('inbox_queue')",
		"CALL broker.wait('inbox_queue', '0')",
		"SELECT broker.create_queue('another')",
		'SELECT * FROM inbox_queue',
		'SELECT * FROM broker.queue_monitors',
		'SELECT * FROM broker.activated_tasks'));

for my $sql (sort keys %refused)
{
	my (undef, undef, $messages) = $refused{$sql}->try_sql($sql);
	like($messages, qr/ERROR:  55000: .*\nHINT:  Add "broker" to shared_preload_libraries/, $sql);
}
$db->is('CREATE TABLE other (); DROP TABLE other', '', 'unrelated objects can still be dropped');

restart_with('broker');
$db->is('SELECT message_text FROM inbox_queue', 'kept', 'the queue is as it was');

restart_with('');
$db->is('DROP EXTENSION broker CASCADE', '', 'the extension can be removed without the preload');

done_testing();
