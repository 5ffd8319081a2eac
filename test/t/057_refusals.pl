# What a far database refuses is not lost (SND-10), and a route outlives its owner.

use strict;
use warnings FATAL => 'all';

use BrokerDiagnosis;
use BrokerRoutes;
use Test::More;

my $server = start_server('main');
my $near = add_database($server, 'near', 'shop');
my $gateway = add_database($server, 'gateway');
my $far = add_database($server, 'far', qw(sink beyond));

add_route($near, 'sink', 'far', $far);
add_route($near, 'beyond', 'gateway', $gateway);
add_route($gateway, 'beyond', 'far', $far);
add_route($gateway, 'shop', 'near', $near);
add_route($far, 'shop', 'near', $near);
$near->sql("SELECT broker.create_contract('private', '{DEFAULT}')");

my $letters = "SELECT string_agg(broker.as_text(message_body), ',' ORDER BY queuing_order) FROM broker.dead_letters";
my $error = "SELECT broker.error_code(message_body) FROM broker.receive('shop_queue', timeout => '3 min')";

# Sends 1, 2 and 3 in two rows, and may end the dialog before anything can come back.
sub converse
{
	my ($service, $contract, $ends) = @_;

	$near->sql(
		"DO \$\$ DECLARE h uuid := broker.begin_dialog('shop', '$service', '$contract'); BEGIN
		     PERFORM broker.send_batch(h, ARRAY[1, 2]), broker.get_transmission_status(h);
		     PERFORM broker.send(h, 3);
		     IF $ends THEN PERFORM broker.end_conversation(h); END IF;
		 END \$\$");
	wait_until_sent($near);
	return;
}

converse('sink', 'private', 'false');
$near->is($letters, '1,2,3', 'a rejected row and the one behind it are dead letters');
$near->is("SELECT broker.as_text(message_body) FROM broker.dead_letters WHERE reason ~ 'no contract.*may have reached'",
	'3', 'the one that was not answered for says that it may have crossed');
$near->is($error, -8425, 'the sender hears');
$near->is($letters, '', 'and then they are gone');

converse('sink', 'private', 'true');
$near->is($letters, '1,2,3', 'they stay if the sender has ended, and EndDialog is none of them');
$near->is("SELECT broker.redrive('broker.transmission_queue')", 3, 'a redrive sends them again');
$far->eventually(in_order('sink'), '3|0', 'as posts, in order');

converse('beyond', 'private', 'true');
$gateway->eventually($letters, '1,2,3', 'what is rejected beyond a gateway is kept there');

# END-5.  The route is gone, so the later message is held.
my $handle = $near->sql("SELECT broker.begin_dialog('shop', 'sink')");

$near->sql("SELECT broker.send('$handle', 1)");
wait_until_sent($near);
$near->sql("SELECT broker.drop_route('sink_far'); SELECT broker.send('$handle', 2)");
$far->sql("SELECT broker.end_conversation(conversation_handle, 7, 'no') FROM sink_queue WHERE key IS NULL");
$near->is($error, 7, 'the far side ends with an error');
$near->sql("SELECT broker.end_conversation('$handle')");
$near->is("$letters UNION ALL SELECT to_service_name FROM broker.transmission_queue", '', 'which discards what was held for it');

$near->sql("SELECT broker.create_route('sink_far', 'sink', 'far'); SELECT broker.purge('shop_queue')");
$_->sql("SELECT broker.create_message_type('doc', 'json'); SELECT broker.create_contract('docs', '{doc}')") for $near, $far;
$far->create_service('strict', "on_poison => 'dead_letter'", 'max_attempts => 1');
$far->sql("SELECT broker.alter_service('strict', contracts => '{docs}')");
add_route($near, 'strict', 'far');
$near->sql("SELECT broker.send_batch(broker.begin_dialog('shop', 'strict', 'docs'), ARRAY['1', '{', '3'], 'doc')");
$near->eventually($letters, '{,3', 'of a row with an invalid body, those that were delivered are no letters');
$near->is($error, -8462, 'and the sender hears');
$far->sql("SELECT broker.purge('strict_queue')");

# The far side gives up while more is on its way, and its Error cannot come back.
$handle = $near->sql("SELECT broker.begin_dialog('shop', 'strict', 'docs')");
$far->sql("SELECT broker.drop_route('shop_near')");
$near->sql("SELECT broker.send('$handle', 1, 'doc')");
$far->sql("BEGIN; SELECT broker.receive('strict_queue', timeout => '3 min'); ROLLBACK");
$far->eventually($letters, '1', 'a poison ends its dialog');
$near->sql("BEGIN; SELECT broker.send('$handle', 2, 'doc'), broker.end_conversation('$handle'); COMMIT");
$near->eventually($letters, '2', 'and what follows it is kept');

# The database's owner stands in for a route's.
my $owned = add_database($server, 'owned');
my $superuser = $server->sql('SELECT current_user');
my $posts = 0;

sub route_works
{
	my ($name) = @_;

	$owned->sql("SELECT broker.post('sink', 1, key => 'owned')");
	return $far->eventually("SELECT count(*) FROM sink_queue WHERE key = 'owned'", ++$posts, $name);
}

add_address($owned, 'far', $far);
$owned->sql(
	"CREATE ROLE dba SUPERUSER; CREATE ROLE tenant; SET ROLE dba;
	 CREATE USER MAPPING FOR dba SERVER far OPTIONS (user '$superuser');
	 SELECT broker.create_route('out', 'sink', 'far')");
route_works("a route works with its owner's mapping");
$owned->sql('ALTER ROLE dba NOSUPERUSER');
route_works('when that role has lost USAGE');
$owned->sql('GRANT USAGE ON FOREIGN SERVER far TO dba');
route_works('when it lacks the password that it now needs');
$owned->sql('DROP OWNED BY dba; DROP ROLE dba');
route_works('and when it has been dropped');
wait_until_sent($owned);
is_healthy($owned, 'none of which is a fault');

$owned->sql('ALTER DATABASE owned OWNER TO tenant');
finds($owned, 'has been dropped.*"tenant", which owns the database, has no user mapping', 'with neither, an idle route is an error');
$owned->sql("CREATE USER MAPPING FOR tenant SERVER far OPTIONS (user '$superuser')");
finds($owned, '"tenant", which owns the database, lacks the USAGE', "the database's owner needs USAGE");
$owned->sql('GRANT USAGE ON FOREIGN SERVER far TO tenant');
finds($owned, '"tenant" is no superuser.*needs a password', 'and a password');
$owned->sql("ALTER USER MAPPING FOR tenant SERVER far OPTIONS (ADD password_required 'false')");
route_works('unless a superuser waives that');

done_testing();
