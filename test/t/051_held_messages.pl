# Each cause of a held message gives its remedy, which delivers the backlog (SND-7, SND-9).

use strict;
use warnings FATAL => 'all';

use BrokerRoutes;
use IO::Socket::INET;
use PostgreSQL::Test::Utils;
use Test::More;

my $server = start_server('main');
my $near = add_database($server, 'near');
my $far = add_database($server, 'far', 'sink');
my $port = $server->node->port;

sub all_say
{
	my ($db, $pattern, $name) = @_;
	return $db->eventually(
		"SELECT CASE WHEN every(transmission_status ~ '$pattern') THEN 'yes' ELSE min(transmission_status) END
		 FROM broker.transmission_queue", 'yes', $name);
}

# A first message has no route, and then no service to go to.
$near->create_service('shop');
$near->sql("SELECT broker.drop_route('AutoCreatedLocal')");
my $dialog = $near->sql("SELECT broker.begin_dialog('shop', 'late')");

$near->sql("SELECT broker.send('$dialog', 1); SELECT broker.send('$dialog', 2)");
all_say($near, 'No route leads to service "late". Create one', 'no route');
add_route($near, 'late', 'far');
all_say($near, 'Foreign server "far" does not exist. Create it', 'no foreign server');
$near->sql("CREATE SERVER far FOREIGN DATA WRAPPER broker OPTIONS (host '127.0.0.1', port '$port', dbname 'far')");
all_say($near, 'has no user mapping for foreign server "far". Create one', 'no user mapping');
$near->sql('CREATE USER MAPPING FOR CURRENT_USER SERVER far');
all_say($near, 'Service "late" does not exist in the far database.* Create', 'SND-8: no far service');
$near->sql("SELECT broker.send('$dialog', 3)");
$far->create_service('late');
$near->sql("SELECT broker.send('$dialog', 4)");
wait_until_sent($near);
$far->is(in_order('late'), '4|0', 'NET-1: the backlog arrives once and in order');
$near->is("SELECT broker.get_transmission_status('$dialog'), count(*) FROM shop_queue", '|0', 'with no status or Error left');

$near->sql("SELECT broker.send(broker.begin_dialog('shop', 'nowhere', lifetime => '1 s'), 1)");
add_route($near, 'sink', 'far');
prepare_traffic($near, 'sink', 2, 2);
$near->eventually('SELECT broker.error_code(message_body) FROM shop_queue', -8489, 'SND-7: a lifetime ends the wait');
send_traffic($near, 1);
wait_until_sent($near);

# A port that is ours, and that refuses connections until we listen.
my $socket = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Proto => 'tcp') or die "no socket: $!";
my $own_port = $socket->sockport;

$server->sql('CREATE DATABASE plain');
my $impostor = $server->create_database('impostor');
$impostor->sql("CREATE SCHEMA broker; CREATE FUNCTION broker.link_receive(int, bytea) RETURNS bytea RETURN 'x'::bytea");

sub option
{
	my ($name, $value) = @_;
	return "ALTER SERVER far OPTIONS (SET $name '$value')";
}

for my $case (
	[ 'a refused connection', $near, option(port => $own_port), 'refused.*Check the far server', option(port => $port) ],
	[ 'no such database', $near, option(dbname => 'none'), '"none" does not exist.*Check', option(dbname => 'far') ],
	[ 'no extension there', $near, option(dbname => 'plain'), '"broker" does not exist.*Check', option(dbname => 'far') ],
	[ 'a malformed reply', $near, option(dbname => 'impostor'), 'malformed. Check', option(dbname => 'far') ],
	[ 'BID-1: the far broker is disabled', $far, 'SELECT broker.disable_broker()', 'enable_broker.. there', 'SELECT broker.enable_broker()' ],
	[ 'BID-1: this one is disabled', $near, 'SELECT broker.disable_broker()', 'disabled. Call broker.enable_broker', 'SELECT broker.enable_broker()' ])
{
	my ($name, $db, $cause, $pattern, $remedy) = @$case;

	$db->sql($cause);
	send_traffic($near, 2);
	all_say($near, $pattern, "$name: the status");
	$near->is("SELECT every(broker.get_transmission_status(handle) ~ '$pattern') FROM traffic_dialogs", 't', "$name: SND-9");
	$db->sql($remedy);
	traffic_arrived($near, $far, 'sink', "$name: the remedy");
}

$near->sql(option(dbname => 'none'));
send_traffic($near, 2);
$near->sql("SELECT broker.drop_route('sink_far');" . option(dbname => 'far'));
all_say($near, 'No route leads to service "sink"', 'a dropped route holds what was waiting');
add_route($near, 'sink', 'far');
traffic_arrived($near, $far, 'sink', 'until there is another');

# A peer that accepts and says nothing.
$socket->listen(16) or die "cannot listen: $!";
$near->sql(
	"CREATE SERVER silent FOREIGN DATA WRAPPER broker OPTIONS (host '127.0.0.1', port '$own_port');
	 CREATE USER MAPPING FOR CURRENT_USER SERVER silent;
	 SELECT broker.create_route('silent', 'mute', 'silent');
	 SELECT broker.post('mute', 1, key => 'k')");
$socket->timeout($PostgreSQL::Test::Utils::timeout_default);
my $accepted = $socket->accept or die "nobody connected: $!";

send_traffic($near, 5);
$far->eventually(in_order('sink'), $near->sql("SELECT each_has * streams || '|0' FROM traffic"), 'a silent peer delays no other');
all_say($near, 'does not answer', 'and is reported');
$far->create_service('mute');
$near->sql("ALTER SERVER silent OPTIONS (SET port '$port', ADD dbname 'far')");
wait_until_sent($near);
$far->is(in_order('mute'), '1|0', 'its post was kept');

# BID-2: a copy that has a backlog and a working address.
$near->sql("SELECT broker.disable_broker()");
send_traffic($near, 2);
$far->sql('SELECT broker.disable_broker()');
$near->sql('SELECT broker.enable_broker()');

my $dump = PostgreSQL::Test::Utils::tempdir . '/dump';
my $restored = $server->create_database('restored');

command_ok([ 'pg_dump', '--format=custom', "--file=$dump", $near->connstr ], 'dump');
command_ok([ 'pg_restore', '--exit-on-error', '-d', $restored->connstr, $dump ], 'restore');
my $clone = $server->create_database('clone', 'TEMPLATE restored');

$near->sql('SELECT broker.disable_broker()');
$far->sql('SELECT broker.enable_broker()');
$server->sql("ALTER SYSTEM SET broker.worker_idle_timeout = 50");
my $before = $far->sql(in_order('sink'));

$server->node->restart;
for my $copy ($restored, $clone)
{
	send_traffic($copy, 1);
	all_say($copy, 'is a copy, and contacts nobody. Call', 'BID-2: ' . $copy->name . ' says that it is a copy');
}
$server->wait_until_idle;
$far->is(in_order('sink'), $before, 'BID-2: neither has sent anything');
$clone->is(
	"SELECT broker.new_broker(); SELECT count(*) FROM broker.transmission_queue; SELECT count(*) FROM broker.dead_letters WHERE reason ~ 'original'",
	"\n0\n30", 'BID-4: a new broker leaves the backlog to the original');
$restored->sql('SELECT broker.enable_broker()');
traffic_arrived($restored, $far, 'sink', 'BID-3: one that replaces the original carries on');

done_testing();
