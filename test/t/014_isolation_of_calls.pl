# What one call of a routine does, or suffers, does not reach the next.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main', 'deadlock_timeout = 20ms', 'max_worker_processes = 16');

$db->sql(<<'SQL');
CREATE ROLE tenant;
CREATE TABLE seen (service text, body text, xid xid8 DEFAULT pg_current_xact_id(), state text);
CREATE TABLE deferred (body text);
GRANT ALL ON seen, deferred TO tenant;
CREATE FUNCTION state() RETURNS text RETURN concat_ws(' ', nullif(current_user, session_user),
    nullif(current_setting('app.local', true), ''), nullif(current_setting('app.session', true), ''));
CREATE FUNCTION at_commit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO seen (service, state) VALUES ('deferred', state());
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON deferred INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION at_commit();
CREATE FUNCTION untidy(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO seen (service, state) VALUES (m.service_name, state());
    PERFORM set_config('app.local', 'local', true), set_config('app.session', 'session', false);
    SET ROLE tenant;
    INSERT INTO deferred DEFAULT VALUES;
END $$;
CREATE FUNCTION untidy_batch(batch broker.message[]) RETURNS void RETURN untidy(batch[1]);
CREATE PROCEDURE untidy_loop() LANGUAGE plpgsql AS $$
BEGIN
    PERFORM untidy(m) FROM broker.receive('own_loop_queue') m;
    COMMIT;
END $$;
CREATE FUNCTION scratch(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    left_open refcursor := 'left_open';
BEGIN
    CREATE TEMP TABLE IF NOT EXISTS emptied (body bytea) ON COMMIT DELETE ROWS;
    CREATE TEMP TABLE IF NOT EXISTS kept (body bytea);
    CREATE TEMP TABLE dropped () ON COMMIT DROP;
    INSERT INTO emptied VALUES (m.message_body);
    INSERT INTO kept VALUES (m.message_body);
    INSERT INTO seen (service) SELECT m.service_name FROM emptied, kept;
    OPEN left_open FOR TABLE kept;
END $$;
CREATE PROCEDURE scratch_loop() LANGUAGE plpgsql AS $$
BEGIN
    PERFORM scratch(m) FROM broker.receive('scratch_loop_queue') m;
END $$;
CREATE FUNCTION durability(m broker.message) RETURNS void LANGUAGE sql AS $$
    INSERT INTO seen (service, body, state)
    VALUES (m.service_name, broker.as_text(m.message_body), current_setting('synchronous_commit')) $$;
SQL

sub post_many { return $db->sql("SELECT broker.post_batch('$_[0]', ARRAY(SELECT generate_series(1, $_[1])))") }
sub seen      { return "FROM seen WHERE service = '$_[0]'" }

for my $case (
	[ 'by_default', 'untidy', 'NULL', 'count(DISTINCT xid) = 100' ],
	[ 'batched', 'untidy', 100, 'count(DISTINCT xid) < 100' ],
	[ 'batch_handler', 'untidy_batch', 1, 'true' ],
	[ 'own_loop', 'untidy_loop', 'NULL', 'true' ])
{
	my ($name, $routine, $size, $commits) = @$case;

	$db->create_service($name, "'$routine'", "batch_size => $size");
	post_many($name, 100);
	$db->eventually("SELECT count(*), max(state), $commits " . seen($name),
		'100||t', "$name: settings and the role end with each call");
}
$db->is('SELECT DISTINCT state ' . seen('deferred'), 'tenant local session', 'but its deferred triggers have them');

for my $case ([ 'scratch', 'scratch', 'NULL' ], [ 'scratch_batch', 'scratch', 100 ], [ 'scratch_loop', 'scratch_loop', 'NULL' ])
{
	my ($name, $routine, $size) = @$case;

	$db->create_service($name, "'$routine'", "batch_size => $size");
	post_many($name, 40);
	$db->wait_for("SELECT NOT EXISTS (TABLE ${name}_queue)");
	$db->is('SELECT count(*), (SELECT count(*) FROM broker.activation_errors) ' . seen($name),
		'40|0', "$name: temporary tables and cursors end with each call");
}

$db->sql(<<'SQL');
CREATE TABLE swapped (n int UNIQUE DEFERRABLE INITIALLY DEFERRED);
CREATE FUNCTION checks_early(m broker.message) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO swapped VALUES (1), (1);
    DELETE FROM swapped;
    INSERT INTO seen (service) VALUES (m.service_name);
    IF broker.as_text(m.message_body)::int % 7 = 0 THEN
        SET CONSTRAINTS ALL IMMEDIATE;
    END IF;
END $$;
SQL
$db->create_service('constraints', "'checks_early'", 'batch_size => 100');
post_many('constraints', 100);
$db->eventually('SELECT count(*), (SELECT count(*) FROM broker.activation_errors) ' . seen('constraints'),
	'100|0', 'SET CONSTRAINTS ends with its call');

$db->create_service('durable', "'durability'");
for my $case ([ 'max_readers => 1', 'on' ], [ 'synchronous_commit => false', 'off' ],
	[ 'synchronous_commit => true', 'on' ], [ 'synchronous_commit => NOT true', 'off' ],
	[ "reset => ''{synchronous_commit}''", 'on' ])
{
	my ($change, $setting) = @$case;

	$db->sql("SELECT broker.alter_queue('durable_queue', " . ($change =~ s/''/'/gr) . ");
		SELECT broker.post('durable', '$change')");
	$db->eventually('SELECT state ' . seen('durable') . " AND body = '$change'", $setting, "readers commit by $change");
}

# The slow message shares a row with others.
$db->sql(<<'SQL');
CREATE FUNCTION slow_at_first(m broker.message) RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(1) WHERE m.message_body = '1';
    INSERT INTO seen (service) VALUES (m.service_name) $$;
SQL

my $blocker = $db->session;

$blocker->query_safe('SELECT pg_advisory_lock(1)');
$db->create_service('slow', "'slow_at_first'", 'max_readers => 2');
post_many('slow', 500);
$db->eventually('SELECT count(*) ' . seen('slow'), 499, 'a slow message holds up no other');
$blocker->quit;

$db->sql(<<'SQL');
CREATE TABLE counters AS SELECT id, 0 AS n FROM generate_series(0, 19) id;
CREATE FUNCTION count_one(m broker.message) RETURNS void LANGUAGE sql AS $$
    UPDATE counters SET n = n + 1 WHERE id = abs(hashtext(m.message_body::text)) % 20 $$;
SQL
for my $case ([ 'NULL', '= 0', 'one-row handlers never deadlock' ], [ 1000, '< 15', 'deadlocks keep batches small' ])
{
	my ($size, $deadlocks, $name) = @$case;
	my $service = "count_\L$size";

	$db->sql('UPDATE counters SET n = 0');
	$db->create_service($service, "'count_one'", 'max_readers => 3', "batch_size => $size", "retry_delay => '1 ms'");
	post_many($service, 3000);
	$db->wait_for('SELECT sum(n) = 3000 FROM counters');
	$db->is("SELECT count(*) $deadlocks FROM broker.activation_errors WHERE queue = '${service}_queue'::regclass",
		't', $name);
}

done_testing();
