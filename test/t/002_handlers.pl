# Routines that take a message, or an array of them, while the worker runs the loop.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100');
my $gate = $db->session;

$db->sql(<<'SQL');
CREATE TABLE handled (
    id serial, service text, type text, key text, body text, call bigint,
    xid xid8 DEFAULT pg_current_xact_id());
CREATE SEQUENCE calls;
CREATE FUNCTION record_all(messages broker.message[]) RETURNS void LANGUAGE sql AS $$
    INSERT INTO handled (service, type, key, body, call)
    SELECT service_name, regexp_replace(message_type_name, '.*/', ''), key,
           broker.as_text(message_body), (SELECT nextval('calls'))
    FROM unnest(messages) $$;
CREATE FUNCTION record_one(m broker.message) RETURNS void LANGUAGE sql AS $$
    SELECT record_all(ARRAY[m]) $$;
CREATE PROCEDURE record_procedure(m broker.message) LANGUAGE plpgsql AS $$
    BEGIN PERFORM record_one(m); END $$;
CREATE FUNCTION record_slowly(m broker.message) RETURNS void LANGUAGE sql AS $$
    SELECT record_one(m), pg_sleep(0.1) WHERE m.tag = 'slow';
    SELECT record_one(m) WHERE m.tag IS NULL $$;
CREATE FUNCTION record_at_gate(m broker.message) RETURNS void LANGUAGE sql AS $$
    SELECT record_one(m), pg_advisory_xact_lock_shared(1) $$;
CREATE FUNCTION answer(m broker.message) RETURNS void LANGUAGE sql AS $$
    SELECT broker.send(m.conversation_handle, upper(broker.as_text(m.message_body)));
    SELECT broker.end_conversation(m.conversation_handle) $$;
CREATE FUNCTION numbers(n int) RETURNS int[] RETURN ARRAY(SELECT generate_series(1, n));
CREATE VIEW at_gate AS SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND NOT granted;
SQL

for my $routine (qw(record_one record_all record_procedure))
{
	my $rows = "handled WHERE service = '$routine'";

	$db->create_service($routine, "'$routine'", 'max_readers => 3', 'batch_size => 50');
	$db->sql(<<"SQL");
BEGIN; SELECT broker.post('$routine', 0); ROLLBACK;
SELECT broker.post('$routine', n, key => nullif(n % 8, 0)::text) FROM generate_series(1, 2000) n;
SQL
	$db->eventually("SELECT count(*), count(DISTINCT body), min(body::int) FROM $rows",
		'2000|2000|1', "$routine gets each committed post once");
	$db->is(
		"SELECT every(in_order) FROM (SELECT body::int > lag(body::int)
		 OVER (PARTITION BY key ORDER BY id) AS in_order FROM $rows AND key IS NOT NULL) s",
		't', "$routine gets a key's posts in order");
	$db->is("SELECT max(count) BETWEEN 2 AND 50 FROM (SELECT count(*) FROM $rows GROUP BY xid) s",
		't', "$routine: messages share a commit, up to batch_size");
}
$db->is("SELECT count(DISTINCT call) = count(DISTINCT xid) FROM handled WHERE service = 'record_all'",
	't', 'a batch is one call');

# The quick messages make the worker take many at once, the slow ones among them.
$db->create_service('slow', "'record_slowly'");
$db->sql("SELECT broker.post('slow', n, key => 'k', tag => CASE WHEN n > 100 THEN 'slow' END)
	FROM generate_series(1, 104) n");
$db->eventually(
	"SELECT array_agg(body::int ORDER BY id) = numbers(104),
	        count(DISTINCT xid) FILTER (WHERE body::int > 100) FROM handled WHERE service = 'slow'",
	't|4', 'slow calls are committed one by one, still in order');

$db->create_service('gated', "'record_at_gate'", 'max_readers => 2');
my $progress = "SELECT count(*), (SELECT count(*) FROM gated_queue) FROM handled WHERE service = 'gated'";
my $readers = "SELECT count(*) FROM broker.activated_tasks WHERE queue_name = 'gated_queue'";

$gate->query_safe('SELECT pg_advisory_lock(1)');
$db->sql("SELECT broker.post('gated', n, key => n::text) FROM generate_series(1, 6) n");
$db->eventually('SELECT count(*) FROM at_gate', 2, 'readers start while groups wait (ACT-3, ACT-4)');
$db->is($progress, '0|6', 'neither the work nor the receive shows before the commit');
$db->is($readers, 2, 'no more than max_readers run');
$db->is(
	"SELECT DISTINCT procedure_name, execute_as_name = current_user, state
	 FROM broker.activated_tasks JOIN at_gate ON pid = spid JOIN broker.queue_monitors USING (queue)",
	'public.record_at_gate|t|RECEIVES_OCCURRING',
	'the views show them (ACT-7, CAT-9)');
$db->sql("SELECT broker.alter_queue('gated_queue', max_readers => 3)");
$db->eventually('SELECT count(*) FROM at_gate', 3, 'raising max_readers acts at once (ACT-5)');
$db->sql('SELECT pg_cancel_backend(pid) FROM at_gate');
$gate->query_safe('SELECT pg_advisory_unlock(1)');
$db->eventually($progress, '6|0', 'the work of a cancelled call is undone, and done again');

for my $case (
	[ 'max_readers', 0, 1 ],
	[ 'activation_enabled', 'false', 'true' ],
	[ 'enabled', 'false', 'true' ])
{
	my ($option, $off, $on) = @$case;

	$db->sql("SELECT broker.alter_queue('gated_queue', $option => $off)");
	$db->sql("SELECT broker.post('gated', 'later')");
	$db->wait_until_idle;
	$db->is('SELECT count(*) FROM gated_queue', 1, "$option => $off: the message waits (ACT-1, QUE-2)");
	$db->sql("SELECT broker.alter_queue('gated_queue', $option => $on)");
	$db->eventually('SELECT count(*) FROM gated_queue', 0, "$option => $on: it is handled (ACT-5)");
}

$db->sql("BEGIN; SELECT broker.post('gated', 'prepared'); PREPARE TRANSACTION 'post'");
$db->sql("COMMIT PREPARED 'post'");
$db->eventually("SELECT count(*) FROM handled WHERE body = 'prepared'", 1, 'COMMIT PREPARED activates');

# The worker ends a dialog after its EndDialog or Error, whether or not the handler sees them.
$db->create_service('client');
for my $case (
	[ 'plain', 'record_one', 'false', '', 'DEFAULT,DEFAULT' ],
	[ 'plain_error', 'record_all', 'false', ", 7, 'sorry'", 'DEFAULT,DEFAULT' ],
	[ 'shown', 'record_all', 'true', '', 'DEFAULT,DEFAULT,EndDialog' ],
	[ 'shown_error', 'record_one', 'true', ", 7, 'sorry'", 'DEFAULT,DEFAULT,Error' ])
{
	my ($service, $routine, $system_messages, $error, $types) = @$case;

	$db->create_service($service, "'$routine'", "system_messages => $system_messages");
	$db->sql("SELECT broker.send_batch(h, numbers(2)), broker.end_conversation(h $error)
		FROM broker.begin_dialog('client', '$service') h");
	$db->eventually("SELECT state FROM broker.conversation_endpoints WHERE service_name = '$service'",
		'CD', "$service: the worker ends the dialog");
	$db->is("SELECT string_agg(type, ',' ORDER BY id) FROM handled WHERE service = '$service'",
		$types, "$service: the handler gets $types");
}
$db->is("SELECT queue, message ~ '7.*sorry' FROM broker.activation_errors WHERE sqlstate = 'SB041'",
	'plain_error_queue|t', 'an Error that no handler sees is reported');

# END-1: ending the dialog discards its second request, though the worker may have taken it.
$db->create_service('server', "'answer'");
$db->create_service('asker', "'record_one'");
$db->sql("SELECT broker.send_batch(broker.begin_dialog('asker', 'server'), ARRAY['first', 'second'])
	FROM generate_series(1, 200)");
$db->eventually(
	"SELECT state, count(*) FROM broker.conversation_endpoints
	 WHERE service_name IN ('asker', 'server') GROUP BY 1",
	'CD|200', 'request and reply close both sides');
$db->is("SELECT body, count(*) FROM handled WHERE service = 'asker' GROUP BY 1",
	'FIRST|200', 'with one reply each');
$db->is("SELECT message FROM broker.activation_errors WHERE sqlstate NOT IN ('SB041', '57014')",
	'', 'nothing else failed');

$gate->quit;
done_testing();
