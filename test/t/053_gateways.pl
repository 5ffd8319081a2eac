# Forwarding through a third server (RTE-9).

use strict;
use warnings FATAL => 'all';

use BrokerRoutes;
use Test::More;

my ($near, $gateway, $far) = map { start_server($_) } qw(near gateway far);

$far->create_service($_) for qw(sink billing);
$near->create_service('shop');
add_address($_, 'gateway', $gateway) for $near, $far;
$_->sql("SELECT broker.create_route('out', address => 'gateway')") for $near, $far;
add_route($gateway, 'shop', 'near', $near);
add_route($gateway, 'sink', 'far', $far);
add_route($gateway, $_, 'far') for qw(billing absent);

prepare_traffic($near, 'sink', 3, 3);
send_traffic($near, 10);
traffic_arrived($near, $far, 'sink', 'NET-1: posts and dialogs pass a gateway');
$gateway->is('SELECT count(*) FROM broker.conversation_endpoints', 0, 'which has no endpoints');

$far->node->stop;
send_traffic($near, 10);
wait_until_sent($near);
$gateway->eventually("SELECT count(*) FROM broker.transmission_queue WHERE transmission_status ~ 'Could not reach'",
	300, 'the gateway keeps what it cannot pass on');
$gateway->node->stop('immediate');
$_->node->start for $far, $gateway;
traffic_arrived($near, $far, 'sink', 'even through a crash');

$near->sql("SELECT broker.send(broker.begin_dialog('shop', 'billing'), 'request')");
$far->sql("SELECT broker.send(conversation_handle, 'reply'), broker.end_conversation(conversation_handle)
	FROM broker.receive('billing_queue', timeout => '3 min')");
$near->eventually(
	"SELECT string_agg(coalesce(message_text, 'end'), ',' ORDER BY queuing_order) FROM shop_queue",
	'reply,end', 'RTE-3: a reply and EndDialog come back');
$near->sql("SELECT broker.end_conversation(conversation_handle) FROM broker.receive('shop_queue')");

sub gets_error
{
	my ($code, $name) = @_;
	return $near->is("SELECT broker.error_code(message_body) FROM broker.receive('shop_queue', timeout => '3 min')", $code, $name);
}

$near->sql("SELECT broker.create_contract('unknown', '{DEFAULT}');
	SELECT broker.send(broker.begin_dialog('shop', 'billing', 'unknown'), 1)");
gets_error(-8425, 'NET-5: an Error from beyond the gateway reaches the sender');

my $dead_posts = 'SELECT service_name FROM broker.dead_letters WHERE conversation_handle IS NULL';

$near->sql("SELECT broker.create_message_type('odd'); SELECT broker.post('billing', 'a', 'odd')");
$near->eventually('SELECT service_name FROM broker.dead_letters', 'billing', 'a gateway rejects a post of a type that it lacks');
$gateway->sql("SELECT broker.create_message_type('odd')");
$near->sql("SELECT broker.redrive('broker.transmission_queue')");
$gateway->eventually($dead_posts, 'billing', 'a post rejected beyond it is its dead letter');

# "absent" goes back and forth between the gateway and the far server.
$near->sql("SELECT broker.post('absent', 1), broker.send(broker.begin_dialog('shop', 'absent'), 1)");
gets_error(-8490, 'RTE-9: a dialog in a loop gets an Error');
$gateway->eventually("$dead_posts AND reason ~ 'loop'",
	'absent', 'RTE-9: a post in a loop becomes a dead letter');
wait_until_sent($gateway, $far);

add_route($gateway, 'boomerang', 'near');
$near->sql("SELECT broker.send(broker.begin_dialog('shop', 'boomerang'), 1)");
gets_error(-8490, 'so does a dialog that is routed back to its sender');

# A dialog keeps its container behind a gateway, though that is down and another is up.
my $second = add_database($far, 'second');

$far->sql('SELECT broker.disable_broker()');
$_->create_service('shared') for $far, $second;
add_route($gateway, 'shared', 'second', $second);
add_route($gateway, 'shared', 'far');
$near->sql("CREATE TABLE dialogs AS SELECT broker.begin_dialog('shop', 'shared') AS handle FROM generate_series(1, 40);
	SELECT broker.send(handle, 1) FROM dialogs");
$gateway->wait_for("SELECT status <> '' FROM broker.links WHERE address = 'far'");
$near->sql('SELECT broker.send(handle, 2) FROM dialogs');
wait_until_sent($near);
$far->sql('SELECT broker.enable_broker()');
wait_until_sent($gateway);
my $elsewhere = $second->sql('SELECT count(*) FROM shared_queue');

$far->is(in_order('shared'), (80 - $elsewhere) . '|0', 'RTE-7: dialogs behind a gateway stay where they began');
$second->is(in_order('shared'), "$elsewhere|0", 'in both containers');

done_testing();
