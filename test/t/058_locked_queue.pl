# A queue that DDL has locked delays no other queue's deadlines or held messages.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main');

$db->create_service($_) for qw(locked free sender spare);
$db->sql("SELECT broker.create_service('moved', 'locked_queue')");

# A disabled broker keeps all of this waiting, with the locked queue's share first in line.
$db->sql('SELECT broker.disable_broker()');
for my $service (qw(locked free))
{
	$db->sql(
		"SELECT broker.begin_conversation_timer(broker.begin_dialog('$service', 'spare'), '0');
		 SELECT broker.begin_dialog('$service', 'spare', lifetime => '1 ms');
		 SELECT broker.post_half('$service', 'checked', '$service', check_after => '0', check_every => '1 h');
		 SELECT broker.post_half('$service', 'given up', 'spare', check_after => '0', max_checks => 0);
		 SELECT broker.send(broker.begin_dialog('$service', 'spare'), 'from $service');
		 SELECT broker.send(broker.begin_dialog('sender', '$service'), 'held')");
}

# More dialogs than enable_broker sends on by itself, so that the keeper has the last one.
$db->sql(
	"SELECT count(broker.send(broker.begin_dialog('sender', 'sender'), 1)) FROM generate_series(1, 1000);
	 SELECT broker.send(broker.begin_dialog('sender', 'free'), 'last')");

my $migration = $db->session;

$migration->query_safe("BEGIN; SELECT broker.alter_service('moved', queue => 'spare_queue')");
$db->sql('SELECT broker.enable_broker()');

sub arrivals
{
	my ($service) = @_;
	return "SELECT (SELECT count(*) FROM ${service}_queue),
		(SELECT count(*) FROM broker.dead_letters WHERE service_name = '$service'),
		(SELECT count(*) FROM spare_queue WHERE message_text = 'from $service')";
}

$db->eventually(arrivals('free'), '5|1|1', 'timers, lifetimes, checks and held messages pass a locked queue');
$db->is(arrivals('locked'), '0|0|0', 'whose own wait');
$migration->query_safe('COMMIT');
$db->eventually(arrivals('locked'), '4|1|1', 'until it is free');
$migration->quit;

done_testing();
