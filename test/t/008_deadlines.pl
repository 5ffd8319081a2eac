# Timers and lifetimes, which a worker fires, and which outlive the server.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;
use Time::HiRes qw(sleep time);

my $db = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100');
my $node = $db->node;

$db->sql(<<'SQL');
CREATE FUNCTION kind(type text, body bytea) RETURNS text RETURN
    CASE type WHEN broker.timer_type() THEN 'timer'
              WHEN broker.error_type() THEN broker.error_code(body)::text
              ELSE broker.as_text(body) END;
CREATE TABLE ticks (type text);
CREATE FUNCTION tick(m broker.message) RETURNS void LANGUAGE sql AS $$
    INSERT INTO ticks VALUES (m.message_type_name);
    SELECT broker.begin_conversation_timer(m.conversation_handle, '20 ms')
    WHERE (SELECT count(*) FROM ticks) < 5 $$;
SQL
$db->create_service($_) for qw(client server);
$db->create_service('clock', "'tick'");

sub dialog
{
	my ($lifetime) = @_;
	return $db->sql("SELECT h FROM broker.begin_dialog('client', 'server', lifetime => $lifetime) h,
		broker.send(h, 'request')");
}

sub timer { return "SELECT broker.begin_conversation_timer('$_[0]', '$_[1]')" }

sub queued
{
	return "SELECT string_agg(kind(message_type_name, message_body), ',')
		FROM client_queue WHERE conversation_handle = '$_[0]'";
}

sub receive_all
{
	return "SELECT string_agg(kind(message_type_name, message_body), ',')
		FROM broker.receive('$_[0]', NULL, max_groups => NULL)";
}

my $handle = dialog('NULL');
$db->sql("SELECT broker.send(conversation_handle, 'reply') FROM broker.receive('server_queue')");
$db->sql(timer($handle, '10 ms'));
$db->wait_for('SELECT count(*) = 2 FROM client_queue');
$db->is(receive_all('client_queue'), 'timer,reply', 'a timer overtakes what waits (TMR-1, SYS-2)');
$db->is('SELECT count(*) FROM server_queue', 0, 'the far side gets nothing (TMR-1)');

$db->is(
	"SELECT clock_timestamp() + '300 ms' AS due, broker.begin_conversation_timer('$handle', '300 ms') \\gset
	 SELECT message_enqueue_time >= :'due' FROM broker.receive('client_queue', timeout => NULL)",
	't', 'it wakes a waiting receive, and not early (RCV-6)');

# Timers fire in order, so when the last has, the others have had their chance.
my %dialogs = map { $_ => dialog('NULL') } qw(rolled_back replaced ended last);
$db->sql("BEGIN; @{[ timer($dialogs{rolled_back}, '10 ms') ]}; ROLLBACK;
	BEGIN;
	@{[ timer($dialogs{replaced}, '10 ms') ]}; @{[ timer($dialogs{replaced}, '1 h') ]};
	@{[ timer($dialogs{ended}, '10 ms') ]}; SELECT broker.end_conversation('$dialogs{ended}');
	@{[ timer($dialogs{last}, '50 ms') ]};
	COMMIT");
$db->wait_for('SELECT count(*) > 0 FROM client_queue');
$db->is('SELECT conversation_handle FROM client_queue',
	$dialogs{last}, 'rollback, a new timer and END cancel one (TMR-1, TMR-2)');
$db->eventually("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'broker keeper'",
	0, 'a distant timer holds no worker');

$db->sql("SELECT broker.begin_conversation_timer(broker.begin_dialog('clock', 'clock'), '20 ms')");
$db->eventually('SELECT count(*), every(type = broker.timer_type()) FROM ticks',
	'5|t', 'timers activate a handler, which can set the next (ST-1, TMR-1)');

# A held group delays its own timer at most.
my $holder = $db->session;
my ($held, $free) = (dialog('NULL'), dialog('NULL'));
$db->sql(timer($held, '300 ms') . ';' . timer($free, '400 ms'));
$holder->query_safe("BEGIN; SELECT broker.send('$held')");
$db->eventually(queued($free), 'timer', 'a locked group holds up no other timer');
$holder->query_safe('COMMIT');
$holder->quit;
$db->eventually(queued($held), 'timer', 'and gets its own');

for my $mode ('fast', 'immediate')
{
	my ($overdue, $pending) = (dialog('NULL'), dialog('NULL'));
	$db->sql(timer($overdue, '500 ms') . ';' . timer($pending, '1500 ms'));
	$db->sql("SELECT broker.purge('server_queue')");

	my $expiring = dialog("'1 s'");
	my $overdue_at = time + 0.5;

	$node->stop($mode);
	sleep 0.05 while time < $overdue_at;
	$node->start;
	$db->eventually(queued($overdue), 'timer', "$mode stop: a timer that fell due fires (TMR-2)");
	$db->eventually(queued($pending), 'timer', "$mode stop: and a later one");
	$db->eventually(queued($expiring), -8489, "$mode stop: a lifetime ends (DLG-5)");
	$db->wait_for('SELECT count(*) = 2 FROM server_queue');
	$db->is(receive_all('server_queue'), '-8489,request', "$mode stop: on the far side too (SYS-2)");
	$db->fails("SELECT broker.send('$expiring')", 'SB012', "$mode stop: nothing more is sent (ST-6)");
}
$db->is(queued($dialogs{last}), 'timer', 'no restart fires a timer again (TMR-1)');

$db->is(
	"SELECT h FROM broker.begin_dialog('client', 'nobody', lifetime => '500 ms') h, broker.send(h) \\gset
	 SELECT broker.error_code(message_body)
	 FROM broker.receive('client_queue', conversation => :'h', timeout => NULL)",
	-8489, 'an undeliverable message is held until its lifetime ends (SND-7)');

done_testing();
