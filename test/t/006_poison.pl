# What becomes of a message whose handler keeps failing, under each policy (PSN-1, PSN-2).

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100');

$db->sql(<<'SQL');
CREATE TABLE handled (id serial, service text, body text, attempts int);
CREATE TABLE refused (service text, body text);
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (id int REFERENCES parent DEFERRABLE INITIALLY DEFERRED);
CREATE FUNCTION handle(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    payload text := broker.as_text(m.message_body);
BEGIN
    INSERT INTO handled (service, body, attempts) VALUES (m.service_name, payload, m.attempts);
    IF (m.service_name, payload) IN (TABLE refused) OR payload = 'flaky' AND m.attempts < 2 THEN
        RAISE 'cannot handle %', payload USING ERRCODE = 'XY001', DETAIL = 'Why.', HINT = 'How.';
    END IF;
    CASE payload
        WHEN 'at commit' THEN INSERT INTO child VALUES (1);
        WHEN 'timeout' THEN PERFORM pg_sleep(1000);
        WHEN 'terminate' THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(1000);
        ELSE NULL;
    END CASE;
END $$;
CREATE FUNCTION handle_all(messages broker.message[]) RETURNS void LANGUAGE sql AS $$
    SELECT handle(m) FROM unnest(messages) m $$;
CREATE ROLE hasty SUPERUSER;
ALTER ROLE hasty SET statement_timeout = '300ms';
SQL
$db->create_service('client');

# Every such service refuses the body "bad", until it is mended.
sub create_service
{
	my ($name, $routine, $policy, @more) = @_;
	$db->create_service($name, "'$routine'", "on_poison => '$policy'",
		'max_attempts => 3', "retry_delay => '10 ms'", @more);
	$db->sql("INSERT INTO refused VALUES ('$name', 'bad')");
}

sub mend    { $db->sql("DELETE FROM refused WHERE service = '$_[0]'") }
sub handled { return "SELECT string_agg(body, ',' ORDER BY id) FROM handled WHERE service = '$_[0]'" }
sub errors  { return "broker.activation_errors WHERE queue = '$_[0]_queue'::regclass" }
sub dead    { return "broker.dead_letters WHERE queue = '$_[0]_queue'::regclass" }
sub enabled { return "SELECT is_receive_enabled FROM broker.service_queues WHERE name = '$_[0]_queue'" }

# Returns the id of the bad one.
sub post_bad_among_good
{
	my ($service) = @_;
	return $db->sql("BEGIN;
		SELECT broker.post('$service', 'bad', key => 'a');
		DO \$\$ BEGIN PERFORM broker.post('$service', 'behind', key => 'a'),
		                      broker.post('$service', 'other', key => 'b'); END \$\$;
		COMMIT");
}

create_service('flaky', 'handle', 'dead_letter');
my $id = $db->sql("SELECT broker.post('flaky', 'flaky')");
$db->eventually('SELECT body, attempts FROM handled', 'flaky|2', 'a failed call is undone and retried');
$db->is(
	"SELECT count(*), sqlstate, message, context ~ 'function handle', message_id, detail, hint
	 FROM @{[ errors('flaky') ]} GROUP BY 2, 3, 4, 5, 6, 7",
	"2|XY001|cannot handle flaky|t|$id|Why.|How.", 'each failure is reported');

create_service('hold', 'handle', 'hold');
post_bad_among_good('hold');
$db->eventually('SELECT max(attempts) > 5 FROM hold_queue', 't', 'hold: the message is retried for good');
$db->is("SELECT max(occurred_at) - min(occurred_at) > '100 ms' FROM " . errors('hold'),
	't', 'hold: after a delay that doubles');
$db->eventually(handled('hold'), 'other', 'hold: only its group waits');
mend('hold');
$db->eventually(handled('hold'), 'other,bad,behind', 'hold: and keeps its order');

$db->create_service('long', "'handle'", "retry_delay => '1 h'");
$db->sql("INSERT INTO refused VALUES ('long', 'bad')");
post_bad_among_good('long');
$db->wait_for("SELECT (@{[ handled('long') ]}) = 'other'");
$db->wait_until_idle;
mend('long');
$db->node->restart;
$db->sql("SELECT broker.post('long', 'restarted')");
$db->eventually(handled('long'), 'other,restarted', 'a retry waits for retry_delay, across a restart');
$db->is('SELECT max(attempts) FROM long_queue', 1, 'and its failure is remembered');
$db->sql("SELECT broker.redrive('long_queue')");
$db->eventually(handled('long'), 'other,restarted,bad,behind', 'redrive ends the wait');

create_service('dead', 'handle', 'dead_letter');
$id = post_bad_among_good('dead');
$db->eventually("SELECT message_id, key, attempts, reason ~ 'failed 3 times' FROM " . dead('dead'),
	"$id|a|3|t", 'dead_letter: the message moves, with the reason');
$db->eventually("SELECT count(*) FROM dead_queue", 0, 'dead_letter: its key carries on');
mend('dead');
$db->is("SELECT broker.redrive('dead_queue', '$id')", 1, 'dead_letter: it can be redriven');
$db->eventually(
	"SELECT count(*), (SELECT count(*) FROM @{[ dead('dead') ]}) FROM handled WHERE service = 'dead'",
	'3|0', 'dead_letter: and is then handled');

create_service('dialog', 'handle', 'dead_letter');
$db->sql("SELECT broker.send_batch(broker.begin_dialog('client', 'dialog'), ARRAY['good', 'bad', 'unread'])");
$db->eventually(
	"SELECT string_agg(broker.as_text(message_body), ',' ORDER BY message_sequence_number)
	 FROM " . dead('dialog'),
	'bad,unread', 'dead_letter: a dialog\'s unread messages follow');
$db->is(handled('dialog'), 'good', 'dead_letter: those before it were handled');
$db->is('SELECT message_type_name = broker.error_type() FROM client_queue',
	't', 'dead_letter: the far side gets an Error');

create_service('off', 'handle', 'disable');
post_bad_among_good('off');
$db->eventually(enabled('off'), 'f', 'disable: the queue is disabled (PSN-1)');
$db->eventually('SELECT count(*) FROM ' . errors('off'), 3, 'disable: at the max_attempts-th failure');
$db->is("SELECT broker.post('off', 'later', key => 'a') IS NOT NULL", 't', 'disable: posters carry on');
$db->fails("SELECT broker.receive('off_queue')", 'SB030', 'disable: receiving stops (QUE-2)');
$db->sql("SELECT broker.alter_queue('off_queue', enabled => true)");
$db->eventually("SELECT count(*), (@{[ enabled('off') ]}) FROM " . errors('off'),
	'6|f', 'disable: enabling starts the count afresh');
mend('off');
$db->sql("SELECT broker.alter_queue('off_queue', enabled => true)");
$db->eventually(handled('off') . " AND body <> 'other'", 'bad,behind,later', 'disable: nothing is lost');

create_service('ignore', 'handle', 'ignore');
post_bad_among_good('ignore');
$db->eventually("SELECT max(attempts) > 4, (@{[ enabled('ignore') ]}) FROM ignore_queue",
	't|t', 'ignore: the retries go on');
mend('ignore');
$db->eventually(handled('ignore') . " AND body <> 'other'", 'bad,behind', 'ignore: until one succeeds');

# An own loop that is set back for each failure would take minutes over these.
$db->sql(<<'SQL');
CREATE PROCEDURE by_fifties() LANGUAGE plpgsql AS $$
BEGIN
    LOOP
        PERFORM handle(m) FROM broker.receive('fifties_queue'::text, 50) m;
        EXIT WHEN NOT FOUND;
        COMMIT;
    END LOOP;
END $$;
SQL
create_service('fifties', 'by_fifties', 'ignore');
$db->sql("SELECT broker.post('fifties', CASE n WHEN 5 THEN 'bad' ELSE n::text END) FROM generate_series(1, 200) n");
$db->eventually("SELECT count(*) FROM handled WHERE service = 'fifties'", 199, "ignore: an own loop's good messages go on");
mend('fifties');

# One bad message in a thousand, however it fails. A slow machine may time good ones out too.
for my $case (
	[ 'bad', 'XY001', 'handle', 'hold' ],
	[ 'bad', 'XY001', 'handle_all', 'hold' ],
	[ 'bad', 'XY001', 'handle', 'dead_letter' ],
	[ 'bad', 'XY001', 'handle_all', 'dead_letter' ],
	[ 'at commit', '23503', 'handle', 'dead_letter' ],
	[ 'at commit', '23503', 'handle_all', 'dead_letter' ],
	[ 'timeout', '57014', 'handle', 'dead_letter', "execute_as => 'hasty'" ],
	[ 'terminate', '57P01', 'handle_all', 'dead_letter' ])
{
	my ($body, $sqlstate, $routine, $policy, @more) = @$case;
	my $name = join '_', split(' ', $body), $routine, $policy;
	my $aside = $policy eq 'hold' ? "${name}_queue" : dead($name);

	create_service($name, $routine, $policy, @more);
	$db->sql("SELECT broker.post_batch('$name', array_agg(CASE n WHEN 700 THEN '$body' ELSE n::text END))
		FROM generate_series(1, 1000) n");
	$db->eventually("SELECT count(*), count(DISTINCT body) FROM handled WHERE service = '$name'",
		'999|999', "$name: the good messages are handled");
	$db->eventually("SELECT broker.as_text(message_body), attempts >= 3 FROM $aside",
		"$body|t", "$name: the bad one is set aside");
	$db->eventually("SELECT count(*) > 0 FROM @{[ errors($name) ]} AND sqlstate = '$sqlstate'",
		't', "$name: and reported");
}

done_testing();
