# A dump keeps everything, and its copy runs nothing until it is told what it is (BID-2 to BID-5).

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use PostgreSQL::Test::Utils;
use Test::More;

my $server = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100');
my $directory = PostgreSQL::Test::Utils::tempdir;

$server->sql('CREATE ROLE proprietor LOGIN; CREATE ROLE clerk LOGIN; CREATE ROLE customer LOGIN');

my $original = $server->create_database('original', 'OWNER proprietor');
my $proprietor = $original->as('proprietor');

$original->sql('CREATE EXTENSION broker; GRANT clerk TO proprietor');
$proprietor->sql(<<'SQL');
CREATE SCHEMA "Back Office";
CREATE TABLE handled (body text);
CREATE TABLE orders (id int PRIMARY KEY);
GRANT INSERT ON handled TO clerk;
CREATE FUNCTION handle(m broker.message) RETURNS void LANGUAGE sql AS $$
    INSERT INTO handled VALUES (coalesce(broker.as_text(m.message_body), 'timer')) $$;

SELECT broker.create_xml_schema_collection('notes', ARRAY[
    '<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="note" type="int"/></schema>']);
SELECT broker.create_message_type('//shop/Note', 'valid_xml', 'notes');
SELECT broker.create_contract('//shop/Notes', '{//shop/Note}', '{DEFAULT}');
SELECT broker.create_queue('client_queue', retention => true);
SELECT broker.create_queue('"Back Office"."Server Queue"', on_poison => 'dead_letter', max_attempts => 1);
SELECT broker.create_queue('active_queue', 'handle', 3, 'clerk', batch_size => 7, retry_delay => '2 s');
SELECT broker.create_service('client', 'client_queue');
SELECT broker.create_service('server', '"Back Office"."Server Queue"', '{DEFAULT, //shop/Notes}');
SELECT broker.create_service('active', 'active_queue');
SELECT broker.create_priority('urgent', 9, '//shop/Notes');
SELECT broker.create_route('home', 'server', lifetime => '1 day');
SELECT broker.create_event_notification('alarm', 'client_queue', 'queue_disabled', channel => 'alarms');
GRANT INSERT ON active_queue TO customer;
GRANT DELETE ON active_queue TO clerk;
CREATE TRIGGER capture AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION broker.capture('client', 'id');

SELECT broker.post('server', 'poison');
BEGIN; SELECT broker.receive('"Back Office"."Server Queue"'); ROLLBACK;

CREATE TABLE dialogs AS SELECT
    broker.begin_dialog('client', 'server', lifetime => '1 day') AS open,
    broker.begin_dialog('client', 'server', '//shop/Notes') AS ended,
    broker.begin_dialog('client', 'absent') AS held;
SELECT broker.send_batch(open, '{one, two}'::text[]), broker.begin_conversation_timer(open, '1 h'),
       broker.send(ended, '<note>1</note>', '//shop/Note'), broker.end_conversation(ended),
       broker.send(held, 'held')
FROM dialogs;
SELECT broker.post('server', '\x00ff'::bytea, key => 'k', tag => 't', headers => '{"a": 1}', priority => 2);
SELECT broker.post('server', string_agg(md5(n::text), '')) FROM generate_series(1, 2000) n;
INSERT INTO orders VALUES (1);
SQL
$original->wait_for('SELECT count(*) = 1 FROM broker.dead_letters');

# These stay queued in the original, since it has no readers to spare.
$server->sql('ALTER SYSTEM SET broker.max_readers = 0');
$server->node->restart;
$proprietor->sql("SELECT broker.post('active', 'waiting')");

# Each view, without the OIDs of relations and schemas, which a restore does not keep.
my $contents = join '', map {
	"SELECT '$_', to_jsonb(v) - '{object_id, schema_id, service_queue_id}'::text[] AS row
	 FROM $_ v ORDER BY row;"
} (
	(   map { "broker.$_" }
		  qw(xml_schema_collections service_message_types service_contracts
		  service_contract_message_usages service_contract_usages service_queues services routes
		  conversation_priorities event_notifications conversation_endpoints conversation_groups
		  transmission_queue dead_letters)),
	'client_queue', 'active_queue', '"Back Office"."Server Queue"');
$contents .= "SELECT relname, relacl FROM pg_class WHERE relname ILIKE '%queue%' ORDER BY 1";

my @expected = split /\n/, $original->sql($contents);
my $id = $original->sql('SELECT broker.broker_instance()');

sub dump_as
{
	my ($db, $format) = @_;
	my $file = "$directory/$format";

	command_like([ 'pg_dump', "--format=$format", "--file=$file", $db->connstr ], qr/^$/, "$format dump");
	return $file;
}

my %copies = map { $_ => $server->create_database($_, 'OWNER proprietor') } qw(plain custom parallel);

command_ok(
	[ 'psql', '-X', '-v', 'ON_ERROR_STOP=1', '-f', dump_as($original, 'plain'), $copies{plain}->connstr ],
	'plain restore');
command_ok(
	[ 'pg_restore', '--single-transaction', '-d', $copies{custom}->connstr, dump_as($proprietor, 'custom') ],
	'restore of a dump by the database\'s owner');
command_ok([ 'pg_restore', '--jobs=3', '-d', $copies{parallel}->connstr, dump_as($original, 'directory') ],
	'parallel restore');
command_ok(
	[ 'pg_restore', '--clean', '--if-exists', '-d', $copies{custom}->connstr, "$directory/custom" ],
	'restore over an earlier one');
$copies{template} = $server->create_database('template', 'TEMPLATE original OWNER proprietor');

$server->sql('ALTER SYSTEM RESET broker.max_readers');
$server->node->restart;
$original->eventually('TABLE handled', 'waiting', 'the original carries on');
$server->wait_until_idle;

for my $name (sort keys %copies)
{
	my $copy = $copies{$name};

	is_deeply([ split /\n/, $copy->sql($contents) ], \@expected, "$name: everything is there (BID-2)");

	my (undef, undef, $messages) = $copy->try_sql("SELECT broker.send(open, 'three') FROM dialogs");
	like($messages, qr/WARNING: .* is a copy/, "$name: it says that it is a copy");
	$copy->is(
		q{SELECT string_agg(message_sequence_number || broker.as_text(message_body), ',')
		  FROM broker.receive('"Back Office"."Server Queue"', NULL, conversation => (
		      SELECT conversation_handle FROM "Back Office"."Server Queue" WHERE message_text = 'one'))},
		'0one,1two,2three', "$name: a dialog continues where it was");
	$copy->as('customer')->sql("SELECT broker.post('active', 'new')");
	$copy->sql("SELECT broker.begin_conversation_timer(broker.begin_dialog('active', 'active'), '1 ms')");
}
$server->wait_until_idle;
$copies{$_}->is('SELECT count(*), (SELECT count(*) FROM handled) FROM active_queue',
	'2|0', "$_: no reader or timer runs")
  for sort keys %copies;

my $handled = "SELECT string_agg(body, ',' ORDER BY body) FROM handled";
my $identity = "SELECT broker.broker_instance() = '$id', count(*) > 0 FROM broker.conversation_endpoints";

$copies{plain}->as('clerk')->fails('SELECT broker.enable_broker()', '42501', 'enabling takes the owner');
$copies{plain}->as('proprietor')->sql('SELECT broker.enable_broker()');
$copies{plain}->eventually($handled, 'new,timer,waiting', 'enable_broker starts readers and timers');
$copies{plain}->is($identity, 't|t', 'and keeps the id and the dialogs (BID-3)');
$copies{plain}->as('proprietor')->create_service('absent');
$copies{plain}->eventually('SELECT message_text FROM absent_queue', 'held', 'a held message is delivered');

$copies{custom}->sql('SELECT broker.new_broker()');
$copies{custom}->eventually($handled, 'new,waiting', 'new_broker starts readers');
$copies{custom}->is($identity, 'f|f', 'with a new id and no dialogs (BID-4)');

$copies{parallel}->sql('SELECT broker.error_conversations()');
$copies{parallel}->eventually("$handled WHERE body <> 'timer'",
	'new,waiting', 'error_conversations starts readers');
$copies{parallel}->is(
	'SELECT broker.error_code(message_body) FROM client_queue JOIN dialogs ON open = conversation_handle
	 WHERE message_type_name = broker.error_type()',
	-9719, 'and errors the dialogs (BID-5)');

$original->sql("SELECT broker.disable_broker(); SELECT broker.post('active', 'disabled')");
$server->node->restart;
$server->wait_until_idle;
$original->is($handled, 'waiting', 'disable_broker outlives a restart (BID-1)');
$original->sql('SELECT broker.enable_broker()');
$original->eventually($handled, 'disabled,waiting', 'and enable_broker undoes it (BID-3)');

# Roles are dumped by their present names, and those that the restore lacks stand for nobody.
my $staffed = $server->create_database('staffed');

$staffed->sql(<<'SQL');
CREATE EXTENSION broker;
CREATE ROLE author SUPERUSER; CREATE ROLE absentee; CREATE ROLE dropped;
SELECT broker.create_queue('absentee_queue', execute_as => 'absentee'),
       broker.create_queue('dropped_queue', execute_as => 'dropped');
SET ROLE author;
SELECT broker.create_message_type('note');
RESET ROLE;
ALTER ROLE author RENAME TO "the Writer";
DROP ROLE dropped;
SQL
my $dump = dump_as($staffed, 'plain');
my $restored = $server->create_database('restored');

$server->sql('DROP ROLE absentee; CREATE ROLE dropped');

my ($status, undef, $warnings) = $restored->try_sql("\\i $dump");
is($status, 0, 'a dump restores without a role that it names');
like($warnings, qr/WARNING: +42704: role "absentee" does not exist/, 'and warns of it');
$server->sql('CREATE ROLE absentee');
$restored->is("SELECT owner FROM broker.service_message_types WHERE name = 'note'", 'the Writer',
	'a renamed role keeps what it owns');
$restored->is('SELECT count(execute_as), count(rolname) FROM broker.service_queues
	LEFT JOIN pg_roles ON oid = execute_as_principal_id', '2|0', 'and nobody stands in for the missing');

done_testing();
