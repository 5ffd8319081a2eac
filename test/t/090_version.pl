# A library refuses an extension of another version, says what to do, and lets the data be saved.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use PostgreSQL::Test::Utils;
use Test::More;

my $db = BrokerDatabase->start('main');
my $current = $db->sql("SELECT extversion FROM pg_extension WHERE extname = 'broker'");

sub set_version
{
	my ($version) = @_;
	return "UPDATE pg_extension SET extversion = '$version' WHERE extname = 'broker'";
}

sub refused
{
	my ($sql, $hint) = @_;
	my (undef, undef, $messages) = $db->try_sql($sql);
	return like($messages, qr/ERROR:  SB070: .*\nDETAIL: .* library at version \Q$current\E\.\nHINT:  $hint/, $sql);
}

$db->create_service('inbox');
$db->sql("SELECT broker.post('inbox', 'kept')");

my $dialog = $db->sql("SELECT broker.begin_dialog('inbox', 'inbox')");

$db->sql(set_version('0.0.10'));
refused($_, 'Run ALTER EXTENSION broker UPDATE')
  for "SELECT broker.post('inbox', 'lost')", "SELECT broker.send('$dialog', 'lost')",
  "SELECT broker.receive('inbox_queue')", "SELECT broker.create_queue('another')", 'TABLE inbox_queue';
command_like([ 'pg_dump', $db->connstr ], qr/\Q${\ unpack 'H*', 'kept'}/, 'pg_dump saves the messages');

$db->sql(set_version('100.0.0'));
refused('TABLE inbox_queue', 'Install version 100.0.0 of broker, and restart');

$db->sql(set_version($current));
$db->is('SELECT message_text FROM inbox_queue', 'kept', 'the queue is as it was');

# As when the extension is updated before the server is restarted.
my $session = $db->session;

$session->query_safe("\\set ON_ERROR_STOP off\nTABLE inbox_queue");
$db->sql('BEGIN; ALTER EXTENSION broker UPDATE; ' . set_version('100.0.0') . '; COMMIT');
$session->query('TABLE inbox_queue');
like($session->{stderr}, qr/restart the server/, 'a session that is open notices an update');
$session->quit;

$db->is('DROP EXTENSION broker CASCADE', '', 'the extension can be removed');

done_testing();
