# Each limit in docs/reference.md is reached, and one more is refused.
#
# With BROKER_TEST_LARGE set, as by "make test-large", that includes the size of a body, and the
# time and memory that large work takes are printed.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;
use Time::HiRes qw(time);

my $db = BrokerDatabase->start('main', 'max_wal_size = 4GB', 'shared_buffers = 16MB');

$db->sql(<<'SQL');
SELECT broker.create_message_type('xml', 'well_formed_xml'), broker.create_message_type('json', 'json');
SELECT broker.create_contract('any', either => '{xml, json, DEFAULT}'), broker.create_queue('work');
SELECT broker.create_service('work', 'work', '{any, DEFAULT}');
CREATE FUNCTION word(length int) RETURNS text RETURN repeat('x', length);

-- It does not compress: lz4 looks back for 64 kB.
CREATE FUNCTION noise(length int) RETURNS bytea RETURN
    substr(decode((SELECT string_agg(md5(n::text), '') FROM generate_series(1, 8192) n), 'hex'), 1, length);
CREATE FUNCTION body_of(bytes int) RETURNS bytea RETURN
    substr((SELECT string_agg(block, '') FROM noise(131072) block, generate_series(0, bytes / 131072)), 1, bytes);
SQL

# What is limited, the limit, the SQLSTATE beyond it, and a call in which N stands for the size.
my @limits = (
	(map { [ $_, 1024, '54000', "post('work', $_ => word(N))" ] } qw(key tag dedup_id)),

	# As jsonb, this object takes 13 bytes more than its value.
	[ 'headers', 65536, '54000', "post('work', headers => jsonb_build_object('a', word(N - 13)))" ],
	[ 'the name of a queue', 63, '42622', 'create_queue(word(N))' ],
	[ 'the name of a topic', 63, '42622', "create_topic(repeat('t', N))" ],
	[ 'the name of a channel', 63, '42602', "create_event_notification('n' || N, 'work', 'queue_disabled', channel => word(N))" ],
	[ 'the name of a service', 128, '42622', "create_service(repeat('é', N), 'work')" ],
	[ 'the name of a message type', 128, '42622', 'create_message_type(word(N))' ],
	[ 'the name of a far service', 256, '42622', "begin_dialog('work', word(N))" ],
	[ 'a description', 3000, '22001', "end_conversation(broker.begin_dialog('work', 'work'), 1, word(N))" ],
	[ 'nesting in XML', 256, 'SB020', "post('work', repeat('<a>', N) || repeat('</a>', N), 'xml')" ],
	[ 'nesting in JSON', 1000, 'SB020', "post('work', repeat('[', N) || repeat(']', N), 'json')" ],
	[ 'max_readers', 32767, '22023', "alter_queue('work', max_readers => N)" ],
	[ 'batch_size', 1000000, '22023', "alter_queue('work', batch_size => N)" ]);

push @limits, [ 'a body', 512 * 1024 * 1024, '54000', "post('work', word(N))" ] if $ENV{BROKER_TEST_LARGE};

for my $case (@limits)
{
	my ($name, $limit, $sqlstate, $call) = @$case;

	is(($db->try_sql("SELECT broker.$call" =~ s/\bN\b/$limit/gr))[2], '', "$name: $limit");
	$db->fails("SELECT broker.$call" =~ s/\bN\b/($limit + 1)/gr, $sqlstate, 'and no more');
}
$db->sql("SELECT broker.purge('work')");

my $megabytes = $ENV{BROKER_TEST_LARGE} ? 512 : 16;

$db->is(
	"SELECT md5(b), broker.post('work', b) FROM body_of($megabytes * 1024 * 1024) b \\gset
	 SELECT md5(message_body) = :'md5' FROM broker.receive('work')",
	't', "a body of $megabytes MB arrives whole");

# Runs a transaction in a new session, and returns its processor time and peak memory, on Linux.
sub cost_of
{
	my ($sql) = @_;

	return $db->sql(<<"SQL");
SELECT ($sql) AS result \\gset
SELECT format('%s s, %s MB', round(sum(field::numeric) / 100, 2),
              substring(pg_read_file('/proc/self/status', 0, 10000, true) FROM 'VmHWM:\\s*(\\d+)')::int / 1024)
FROM unnest((string_to_array(pg_read_file('/proc/self/stat', 0, 10000, true), ' '))[14:15]) field
SQL
}

# What is done, its usual size, and how it is sent.
my @works = (
	[ 'MB in one body', 50, "SELECT broker.post('work', body) FROM large_body" ],
	[ 'posts', 1e6, "SELECT count(broker.post('work', b)) FROM noise(100) b, (SELECT generate_series(1, N)) n" ],
	[ 'keys', 1e5, "SELECT count(broker.post('work', b, key => n::text)) FROM noise(100) b, generate_series(1, N) n" ],
	[ 'dialogs', 1e5, "SELECT count(broker.send(broker.begin_dialog('work', 'work'), b)) FROM noise(100) b, generate_series(1, N)" ]);

for my $work ($ENV{BROKER_TEST_LARGE} ? @works : ())
{
	my ($name, $usual, $send) = @$work;

	for my $size ($usual, 10 * $usual)
	{
		$db->sql("DROP TABLE IF EXISTS large_body; CREATE UNLOGGED TABLE large_body (body bytea);
			ALTER TABLE large_body ALTER body SET STORAGE EXTERNAL;
			INSERT INTO large_body VALUES (body_of($size * 1024 * 1024))") if $send =~ /large_body/;

		my $sending = cost_of($send =~ s/\bN\b/$size/r);
		my $receiving = cost_of("SELECT count(*) FROM broker.receive('work', NULL, max_groups => NULL)");

		diag "$size $name: sending $sending; receiving $receiving";
		$db->is('SELECT count(*) FROM work', 0, "$size $name");
	}
}

# Each of these would take seconds. The time is that from the start of the statement to its error.
if ($ENV{BROKER_TEST_LARGE})
{
	$db->sql(<<'SQL');
SELECT count(broker.post('work', key => n::text)) FROM generate_series(1, 500000) n;
SELECT count(broker.send(broker.begin_dialog('work', 'work'))) FROM generate_series(1, 200000);
SQL
	for my $statement (
		'count(*) FROM work', "broker.find_messages('work')", "broker.purge('work')",
		"broker.receive('work', NULL, max_groups => NULL)", "broker.lease('work', top => NULL, max_groups => NULL)",
		"broker.drop_service('work', cascade => true)", 'broker.new_broker()', 'broker.error_conversations()',
		"broker.post_batch('work', array_fill(NULL::bytea, '{100000000}'))")
	{
		my $start = time;

		$db->fails("SET statement_timeout = 100; SELECT $statement", '57014', "cancelled: $statement");
		diag sprintf '%.2f s to cancel %s', time - $start, $statement;
	}
}

done_testing();
