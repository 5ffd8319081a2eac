# More queues than shared memory tracks: idle ones cost nothing, and busy ones are all served.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

# Room is added for each process, so there are about 50 states.
my $db = BrokerDatabase->start(
	'main', 'broker.max_active_queues = 1', 'max_connections = 10',
	'autovacuum = off', 'broker.worker_idle_timeout = 100', 'max_locks_per_transaction = 256');
my $queues = 200;
my $observer = $db->create_database('observer');

$db->sql(<<"SQL");
CREATE TABLE handled (body text);
CREATE FUNCTION handle(m broker.message) RETURNS void LANGUAGE sql AS
    'INSERT INTO handled VALUES (broker.as_text(m.message_body))';
SELECT broker.create_topic('news');
DO \$\$
BEGIN
    FOR n IN 1 .. $queues LOOP
        PERFORM broker.create_queue('q' || n, 'handle');
        PERFORM broker.create_service('s' || n, ('q' || n)::regclass);
        PERFORM broker.subscribe('news', 's' || n);
        PERFORM broker.post('s' || n, 'tomorrow', deliver_at => now() + '1 day');
        COMMIT;
    END LOOP;
END \$\$;
SQL

# A worker reports its transactions as it leaves.
sub transactions
{
	$observer->wait_until_idle;
	return $observer->sql("SELECT xact_commit FROM pg_stat_database WHERE datname = 'postgres'");
}

my $before = transactions();
$db->node->restart;
$observer->wait_for("SELECT xact_commit > $before FROM pg_stat_database WHERE datname = 'postgres'");
cmp_ok(transactions() - $before, '<', $queues / 4, 'a survey opens no transaction for what is not due');

# Surveys that asked for one another would come each second while this delay runs.
$before = transactions();
$db->sql("SELECT broker.post('s1', 'later', deliver_at => now() + '3 s');
	SELECT count(*) FROM broker.queue_stats");
$db->eventually("SELECT count(*) FROM handled WHERE body = 'later'", 1, 'a delay fires among them');
cmp_ok(transactions() - $before, '<', $queues, 'and the others cost nothing meanwhile');

$before = transactions();
$db->sql("SELECT broker.post('news', 'now')");
$db->eventually("SELECT count(*) FROM handled WHERE body = 'now'", $queues, 'every subscriber handles a post');
cmp_ok((transactions() - $before) / $queues, '<', 20, 'in a few transactions each');

$db->sql("SELECT broker.post('news', 'soon', deliver_at => now() + '1 s')");
$db->eventually("SELECT count(*) FROM handled WHERE body = 'soon'", $queues, 'the delays of evicted queues fire');

done_testing();
