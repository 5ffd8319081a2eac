# Statements that need a database to themselves, while its workers are attached.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use Test::More;

my $server = BrokerDatabase->start('main', "broker.worker_idle_timeout = '1h'");

$server->sql('CREATE ROLE proprietor LOGIN CREATEDB; CREATE ROLE stranger LOGIN CREATEDB');

my $db = $server->create_database('shop', 'OWNER proprietor');
my $proprietor = $server->as('proprietor');

$db->sql(<<'SQL');
CREATE EXTENSION broker;
CREATE TABLE handled (body text);
CREATE PROCEDURE serve() LANGUAGE plpgsql AS $$
BEGIN
    LOOP
        INSERT INTO handled SELECT broker.as_text(message_body) FROM broker.receive('inbox_queue', timeout => NULL);
        COMMIT;
    END LOOP;
END $$;
SQL
$db->create_service('inbox', "'serve'");

my $posts = 0;

sub workers
{
	return "SELECT string_agg(pid::text, ',' ORDER BY pid) FROM pg_stat_activity
		WHERE datname = '@{[ $db->name ]}' AND backend_type LIKE 'broker %'";
}

# It leaves a reader attached.
sub carries_on
{
	my ($name) = @_;

	$posts++;
	$db->sql("SELECT broker.post('inbox', $posts)");
	$db->eventually('SELECT count(*), count(DISTINCT body) FROM handled', "$posts|$posts", $name);
}

carries_on('a reader is attached');

my $workers = $server->sql(workers());

$server->as('stranger')->fails($_, '42501', "$_ takes the owner")
  for 'DROP DATABASE shop', 'ALTER DATABASE shop RENAME TO mine', 'CREATE DATABASE mine TEMPLATE shop';
$server->is(workers(), $workers, 'and another role cannot stop its workers that way');

$proprietor->is('CREATE DATABASE twin TEMPLATE shop', '', 'CREATE DATABASE ... TEMPLATE');
carries_on('and the workers return');

$proprietor->fails('ALTER DATABASE shop RENAME TO twin', '42P04', 'a RENAME that fails');
carries_on('and the workers return');

$proprietor->is('BEGIN; ALTER DATABASE shop RENAME TO other; ROLLBACK', '', 'a RENAME that is rolled back');
carries_on('and the workers return');

$proprietor->is('BEGIN; ALTER DATABASE shop RENAME TO store; COMMIT', '', 'a RENAME');
$db = BrokerDatabase->on($server->node, 'store');
carries_on('and the workers return');

# A delay falls due at about the time of the DROP, and no later commit asks for a worker.
my $client = $db->session;

$client->query_safe("SELECT broker.post('inbox', 'late', deliver_at => now() + '300 ms')");
$proprietor->fails("SET statement_timeout = '500 ms'; DROP DATABASE store", '57014', 'a DROP that times out');
$client->quit;
$db->eventually("SELECT count(*) FROM handled WHERE body = 'late'", 1, 'and the workers return unasked');

$server->sql("SET allow_in_place_tablespaces = on; CREATE TABLESPACE annex OWNER proprietor LOCATION ''");
$proprietor->is('ALTER DATABASE store SET TABLESPACE annex', '', 'SET TABLESPACE');
$posts++;
carries_on('and the workers return');

$proprietor->is('DROP DATABASE store', '', 'DROP DATABASE');
$server->is(workers(), '', 'and they are gone');

done_testing();
