# DIA-1 across a route: each problem is caused, found, and cured by its own remedy.

use strict;
use warnings FATAL => 'all';

use BrokerDiagnosis;
use BrokerRoutes;
use IO::Socket::INET;
use PostgreSQL::Test::Cluster;
use Test::More;

my $near = start_server('main', 'broker.worker_idle_timeout = 100', "broker.stall_threshold = '1h'");
my $node = $near->node;
my $port = $node->port;
my $far = $near->create_database('far', "TEMPLATE template0 ENCODING 'LATIN1'");
my $odd = qq{\$n\$o'd"d\\\n; SELECT 1/0 --\$n\$};

unlink $node->data_dir . '/pg_hba.conf';
$node->append_conf('pg_hba.conf', "local all all trust\nhost all all 127.0.0.1/32 scram-sha-256");
$node->reload;
$far->sql('CREATE EXTENSION broker');
$near->create_service('client');
$near->sql(<<"SQL");
CREATE ROLE peer LOGIN PASSWORD 'right';
CREATE ROLE watcher LOGIN IN ROLE pg_monitor;
CREATE ROLE sender LOGIN;
CREATE ROLE stranger LOGIN;
SELECT broker.create_message_type($odd, 'json'), broker.create_message_type('reply', 'well_formed_xml');
SELECT broker.create_contract('deal', ARRAY[$odd], '{reply}');
SELECT broker.create_route('to_billing', 'billing', 'far');
SQL

finds($near, '^link to "far": Foreign server "far" does not exist', 'a missing foreign server');
$near->sql("CREATE SERVER far FOREIGN DATA WRAPPER broker OPTIONS (host '127.0.0.1', port '$port', dbname 'far');
	GRANT USAGE ON FOREIGN SERVER far TO sender, watcher");
finds($near, 'has no user mapping', 'a missing user mapping');
$near->sql("CREATE USER MAPPING FOR CURRENT_USER SERVER far OPTIONS (user 'peer', password 'wrong')");
finds($near, 'refused the login.*password authentication failed', 'a refused login, before anything is sent');

my $log_size = -s $node->logfile;

$near->as($_)->is("SELECT * FROM broker.diagnose(); SELECT answer, failure FROM broker.link_ask('{far}', '{[]}')",
	'|', "$_ cannot use the owner's user mapping")
  for qw(watcher sender stranger);
ok(!$node->log_contains('authentication failed', $log_size), 'and made no attempt');

$near->as('sender')->sql("SELECT broker.post('billing')");
finds($near->as($_), 'Could not reach "far".*password authentication failed', "$_ sees what the transmitter found")
  for qw(watcher sender);
$near->as('stranger')->is('SELECT * FROM broker.diagnose()', '', 'a stranger does not');

$near->sql("ALTER USER MAPPING FOR CURRENT_USER SERVER far OPTIONS (SET password 'right')");
finds($near, '^service "billing" at "far": It does not exist', 'DIA-1: a missing far service');
finds($near, '^queue broker.transmission_queue: It has dead letters', 'which has refused the post');
$far->sql("SELECT broker.create_queue(quote_ident($odd)); SELECT broker.create_service('billing', quote_ident($odd)::regclass)");
cures($near, 'Role "peer", which the link logs in as, lacks the INSERT', 'DIA-1: a missing far grant', $far);
cures($near, 'It has dead letters', 'the post is still dead');
is_healthy($near);

$far->sql("SELECT broker.alter_queue(quote_ident($odd), enabled => false)");
cures($near, 'at "far": Its queue .* is disabled', 'DIA-1: a disabled far queue', $far);
$far->sql('SELECT broker.disable_broker()');
cures($near, 'The far broker is disabled', 'DIA-1: a disabled far broker', $far);

finds($near, '^contract "deal" at "far"', 'DIA-1: a pair is checked before it has a dialog', "'client', 'billing', 'deal'");
$near->sql("SELECT broker.send(broker.begin_dialog('client', 'billing', 'deal'), 1, $odd)");
cures($near, '^message type "reply" at "far": It does not exist', 'DIA-1: a missing far message type', $far);
cures($near, '^contract "deal" at "far": It does not exist', 'DIA-1: a missing far contract', $far);
cures($near, 'at "far": It does not accept contract "deal"', 'DIA-1: one that the far service does not accept', $far);
$far->sql("CREATE SERVER near FOREIGN DATA WRAPPER broker OPTIONS (host '127.0.0.1', port '$port', dbname 'postgres');
	CREATE USER MAPPING FOR CURRENT_USER SERVER near OPTIONS (user 'peer', password 'right')");
cures($near, 'No route leads back .* to service "client"', 'DIA-1: no return route', $far);
cures($far, '^service "client" at "near".*lacks the INSERT', 'which the far database can then check', $near);
$near->sql("SELECT broker.receive('client_queue', timeout => '3 min')");
is_healthy($_) for $near, $far;

$far->sql("SELECT broker.alter_message_type('reply', 'none')");
finds($near, 'define it differently. Message type "reply" is \(target, xml\) here, and \(target, none\) there\.$',
	'DIA-1: contracts that differ');
$far->sql("SELECT broker.alter_message_type('reply', 'well_formed_xml')");
$near->sql("SELECT broker.send(broker.begin_dialog('client', 'billing', 'deal'), 2, $odd)");
$far->wait_for('SELECT count(*) = 1 FROM broker.conversation_endpoints');
$far->sql("SELECT broker.send(conversation_handle, '<ok/>', 'reply') FROM broker.conversation_endpoints");
$near->eventually("SELECT message_text FROM client_queue WHERE message_type_name = 'reply'", '<ok/>',
	'with no findings, a dialog goes there and back');
$near->sql("SELECT broker.end_conversation(conversation_handle, cleanup => true) FROM broker.conversation_endpoints");

$near->sql("SELECT broker.send(broker.begin_dialog('client', 'beyond'))");
cures($near, '^service "beyond": It does not exist here', 'no route to a far service');
$far->sql("SELECT broker.create_route('onward', 'beyond', 'near')");
cures($near, 'passes its messages on.*lacks the USAGE', 'a gateway that may not forward', $far);
$near->sql("SELECT broker.end_conversation(conversation_handle, cleanup => true) FROM broker.conversation_endpoints;
	SELECT broker.drop_route('to beyond')");

$near->sql("SELECT broker.alter_route('to_billing', broker_instance => gen_random_uuid())");
finds($near, 'does not exist in the far database under broker id', 'a route that names another broker');
$near->sql("SELECT broker.alter_route('to_billing', reset => '{broker_instance}')");

# As if the far database had been restored from before the link's first batch
wait_until_sent($near);
$near->wait_until_idle;
$far->sql('DELETE FROM broker.inbound_batch');
$near->sql("SELECT broker.post('billing')");
cures($near, '^link to "far": .*has stopped', 'NET-3: a stopped link');
wait_until_sent($near);
is_healthy($near);

my $twin = $near->create_database('twin', 'TEMPLATE postgres');

$near->sql("CREATE SERVER twin FOREIGN DATA WRAPPER broker OPTIONS (host '127.0.0.1', port '$port', dbname 'postgres');
	CREATE USER MAPPING FOR CURRENT_USER SERVER twin OPTIONS (user 'peer', password 'right');
	SELECT broker.create_route('to_twin', address => 'twin')");
is_healthy($near, 'a route back to the same database is no mistake');
$near->sql("ALTER SERVER twin OPTIONS (SET dbname 'twin')");
cures($near, 'The far database is a restored copy', 'a far copy', $twin);
cures($near, 'the same broker id as this one', 'DIA-1: equal broker ids', $twin);

$twin->sql("CREATE OR REPLACE FUNCTION broker.link_describe(question bytea) RETURNS bytea RETURN '{\"ends\": 1}'::bytea");
finds($near, 'its answer is malformed', 'an answer that makes no sense');
$near->sql("ALTER SERVER twin OPTIONS (SET dbname 'template1')");
finds($near, 'could not be reached: schema "broker" does not exist', 'a database without the extension');

my $closed = PostgreSQL::Test::Cluster::get_free_port();

$near->sql("ALTER SERVER twin OPTIONS (SET port '$closed')");
finds($near, '^link to "twin": The far database could not be reached', 'a server that is down');

my $silent = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 5) or die "cannot listen: $!";
my $silent_port = $silent->sockport;

$near->sql("ALTER SERVER twin OPTIONS (SET port '$silent_port');
	ALTER SERVER far OPTIONS (SET host '127.0.0.1,127.0.0.1', SET port '$silent_port,$port')");
$near->fails("SET statement_timeout = 300; SELECT broker.diagnose()", '57014', 'the wait for a silent one can be cancelled');
$near->is('SELECT object, problem FROM broker.diagnose()',
	'link to "twin"|The far database could not be reached: the far server does not answer.',
	'and ends by itself, after trying the next host where there is one');

done_testing();
