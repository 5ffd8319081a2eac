# broker.check_queue finds each kind of fault, which a superuser plants behind the store's back.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main');

# Returns what is found in a queue whose key is leased, with its gate asleep, after a statement.
sub findings_after
{
	my ($name, $damage) = @_;

	$db->create_service($name);

	my $storage = $db->sql("SELECT 'broker.messages_' || id FROM broker.queue_def WHERE relation = '${name}_queue'::regclass");

	$db->sql(
		"SELECT broker.post_batch('$name', '{1,2}'::int[], key => 'k');
		 SELECT broker.lease('${name}_queue', '1 h'); SELECT broker.receive('${name}_queue');"
		  . $damage =~ s/STORAGE/$storage/r);
	return $db->sql("SELECT regexp_replace(f, '(position|group) [0-9a-f-]+', '\\1') FROM broker.check_queue('${name}_queue') f");
}

is(findings_after('whole', ''), '', 'nothing is found in a sound queue');
is( findings_after('unblocked', 'DELETE FROM STORAGE WHERE blocks IS NOT NULL'),
	"group sleeps without a blocker\nthe tally of leased messages is off by 1",
	'a gate without a blocker, and a wrong count');
is( findings_after('stranded', 'UPDATE STORAGE SET position = position - 1 WHERE blocks IS NULL'),
	'no reader will come to the ready row at position',
	'a row under no bookmark');
like(findings_after('misnamed', 'UPDATE STORAGE SET blocks = gen_random_uuid() WHERE blocks IS NOT NULL'),
	qr/does not block its group/, 'a lease that names another group');

done_testing();
