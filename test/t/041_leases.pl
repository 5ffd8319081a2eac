# Leases among real sessions: workers that die, and workers that wait.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100');

$db->create_service('jobs');

my $lease = "SELECT broker.as_text(message_body), attempts FROM broker.lease('jobs_queue', '1 h', timeout => '3 min')";

sub end_lease
{
	my ($call) = @_;
	return $db->sql("SELECT broker.$call FROM broker.find_messages('jobs_queue') WHERE state = 'leased'");
}

$db->sql("SELECT broker.post_batch('jobs', '{1,2,3,4,5}'::int[], key => 'k')");
$db->try_sql("SELECT FROM broker.lease('jobs_queue', '100 ms'); SELECT pg_terminate_backend(pg_backend_pid())");
$db->is($lease, '1|1', 'a dead worker\'s message comes back, ahead of the rest of its key');

# The lease has an hour to run, so only its end can wake the next worker in time.
my $waiter = $db->session;
my $pid = $waiter->query_safe('SELECT pg_backend_pid()');

for my $case (
	[ nack => '', '1|2' ],
	[ ack => '', '2|0' ],
	[ nack => ", dead_letter_reason => 'No.'", '3|0' ])
{
	my ($function, $arguments, $next) = @$case;

	$waiter->query_until(qr/started/, "\\echo started\n$lease;\n");
	$db->wait_for("SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = $pid");
	end_lease("$function('jobs_queue', message_id, attempts$arguments)");
	is($waiter->query_safe(''), $next, "$function$arguments wakes a waiting worker");
}
$waiter->quit;

$db->sql(<<'SQL');
CREATE TABLE handled (body text);
CREATE FUNCTION handle(m broker.message) RETURNS void LANGUAGE sql
    AS $$ INSERT INTO handled VALUES (broker.as_text(m.message_body)) $$;
SELECT broker.alter_queue('jobs_queue', activation => 'handle');
SQL
$db->wait_until_idle;
$db->is('SELECT count(*) FROM handled', 0, 'a handler leaves a leased key alone');
end_lease("ack('jobs_queue', message_id, attempts)");
$db->eventually("SELECT string_agg(body, ',') FROM handled", '4,5', 'and starts when the lease ends');

done_testing();
