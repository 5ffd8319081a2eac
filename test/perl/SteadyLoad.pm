# Traffic that runs while a test does something else, and the check that none of it went astray.
#
#   my $load = SteadyLoad->install($db);
#   $load->start;
#   ...
#   $load->stop;
#   $load->check('after VACUUM');
#
# Each message is a number, recorded in "sent" with its send and in "handled" with its receive.
# There are unkeyed posts, keyed posts and a dialog, and every fifth transaction is rolled back.

package SteadyLoad;

use strict;
use warnings FATAL => 'all';

use Carp qw(croak);
use IPC::Run;
use Test::More ();

my $schema = <<'SQL';
CREATE TABLE sent (stream text, id bigserial);
CREATE TABLE handled (stream text, id bigint, arrival bigserial);
CREATE TABLE load_switch AS SELECT false AS is_on;
CREATE FUNCTION handle(m broker.message) RETURNS void LANGUAGE sql AS $$
    INSERT INTO handled
    VALUES (m.service_name || coalesce(m.key, ''), broker.as_text(m.message_body)::bigint) $$;
CREATE PROCEDURE drain() LANGUAGE plpgsql AS $$
BEGIN
    LOOP
        PERFORM handle(m) FROM broker.receive('dialog_queue', 7) m;
        EXIT WHEN NOT FOUND;
        COMMIT;
    END LOOP;
END $$;

SELECT broker.create_queue('client_queue'), broker.create_queue('dialog_queue', 'drain'),
       broker.create_queue('posts_queue', 'handle', max_readers => 2, batch_size => 25);
SELECT broker.create_service('client', 'client_queue'), broker.create_service('dialog', 'dialog_queue'),
       broker.create_service('keyed', 'posts_queue'), broker.create_service('unkeyed', 'posts_queue');
CREATE TABLE load_dialog AS SELECT broker.begin_dialog('client', 'dialog') AS handle;

CREATE FUNCTION numbers(stream text) RETURNS bigint[] LANGUAGE sql AS $$
    WITH new AS (INSERT INTO sent SELECT stream FROM generate_series(1, 10) RETURNING id)
    SELECT array_agg(id ORDER BY id) FROM new $$;
CREATE FUNCTION send_round(turn int = 0) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM broker.post_batch('unkeyed', numbers('unkeyed')),
            broker.post_batch('keyed', numbers('keyed' || turn % 3), key => (turn % 3)::text),
            broker.send_batch(handle, numbers('dialog'))
    FROM load_dialog;
END $$;
CREATE PROCEDURE produce() LANGUAGE plpgsql AS $$
BEGIN
    FOR turn IN 1 .. 1000000000 LOOP
        EXIT WHEN NOT is_on FROM load_switch;
        PERFORM send_round(turn);
        IF turn % 5 = 0 THEN ROLLBACK; ELSE COMMIT; END IF;
        PERFORM pg_sleep(0.01);
    END LOOP;
END $$;
SQL

sub install
{
	my ($class, $db) = @_;
	$db->sql($schema);
	return $class->on($db);
}

# For a copy of a database in which it was installed.
sub on
{
	my ($class, $db) = @_;
	return bless { db => $db }, $class;
}

sub start
{
	my ($self) = @_;

	$self->{db}->sql('UPDATE load_switch SET is_on = true');
	$self->{producer} = IPC::Run::start([ 'psql', '-X', '-d', $self->{db}->connstr, '-c', 'CALL produce()' ],
		'&>', \$self->{output});
	$self->wait_for_progress;
	return;
}

# Waits until a message that is yet to be sent has been handled on every stream.
sub wait_for_progress
{
	my ($self) = @_;
	my $newest = $self->{db}->sql('SELECT coalesce(max(id), 0) FROM sent');

	$self->{db}->wait_for("SELECT count(DISTINCT stream) = 5 FROM handled WHERE id > $newest");
	return;
}

# Dies if the producer met an error.
sub stop
{
	my ($self) = @_;

	$self->{db}->sql('UPDATE load_switch SET is_on = false');
	$self->{producer}->finish or croak "the producer failed: $self->{output}";
	return;
}

# In place of stop, when the server has crashed under the producer.
sub wait_for_crash
{
	my ($self) = @_;

	$self->{producer}->finish;
	croak "the producer failed: $self->{output}" if $self->{output} =~ /^ERROR:/m;
	return;
}

# One test: once the queues have drained, what was sent has been handled, once and in order.
sub check
{
	my ($self, $name) = @_;

	$self->{db}->wait_for('SELECT NOT EXISTS (TABLE posts_queue UNION ALL TABLE dialog_queue)');
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return $self->{db}->is(<<'SQL', 'lost 0, invented 0, doubled 0, overtaken 0', "$name: exactly once, in order");
SELECT format('lost %s, invented %s, doubled %s, overtaken %s',
              count(*) FILTER (WHERE h.id IS NULL), count(*) FILTER (WHERE s.id IS NULL),
              count(h.id) - count(DISTINCT h.id),
              count(*) FILTER (WHERE stream <> 'unkeyed' AND h.id < previous))
FROM sent s
FULL JOIN (SELECT *, lag(id) OVER (PARTITION BY stream ORDER BY arrival) AS previous FROM handled) h
    USING (stream, id)
HAVING count(*) > 0
SQL
}

1;
