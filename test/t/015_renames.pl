# A queue follows its routine to another name, while nothing has the name that it was given.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $db = BrokerDatabase->start('main');
my $step = 0;

sub routine
{
	my ($name, $mark) = @_;
	return "CREATE FUNCTION $name(m broker.message) RETURNS void LANGUAGE sql
	            AS \$\$ INSERT INTO public.calls VALUES (broker.as_text(m.message_body)::int, '$mark') \$\$";
}

sub after
{
	my ($sql, $expected) = @_;

	$step++;
	$db->sql("BEGIN; $sql; COMMIT; SELECT broker.post('jobs', $step)");
	return $db->eventually("SELECT activation_procedure, mark FROM broker.service_queues, calls WHERE step = $step",
		$expected, $sql =~ s/ RETURNS.*//sr);
}

$db->sql('CREATE TABLE calls (step int, mark text); CREATE SCHEMA app;' . routine('handle', 'first'));
$db->create_service('jobs', "'handle'");

after('ALTER FUNCTION handle RENAME TO "Renamed"', 'public."Renamed"|first');
after('ALTER ROUTINE "Renamed" SET SCHEMA app', 'app."Renamed"|first');
after('ALTER SCHEMA app RENAME TO moved', 'moved."Renamed"|first');
after('DROP FUNCTION moved."Renamed"; ' . routine('moved."Renamed"', 'second'), 'moved."Renamed"|second');
after('CREATE FUNCTION handle(n int) RETURNS int RETURN n', 'moved."Renamed"|second');
after(routine('handle', 'third'), 'public.handle|third');
after('ALTER FUNCTION handle(int) RENAME TO other', 'public.handle|third');
after('DROP FUNCTION handle; ' . routine('handle', 'fourth'), 'public.handle|fourth');
after(routine('newer', 'fifth') . '; ALTER FUNCTION handle RENAME TO older; ALTER FUNCTION newer RENAME TO handle',
	'public.handle|fifth');
after("ALTER FUNCTION handle RENAME TO last; SELECT broker.alter_queue('jobs_queue', 'older')", 'public.older|fourth');
$db->is('SELECT count(*) FROM broker.activation_errors', 0, 'no call has failed');

done_testing();
