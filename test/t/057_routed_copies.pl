# Copies of one post that meet in a queue by way of links have ids of their own.

use strict;
use warnings FATAL => 'all';

use BrokerRoutes;
use Test::More;

my $server = start_server('main');
my $near = add_database($server, 'near', 'home');
my $far = add_database($server, 'far', 'first');

sub census
{
	my ($service) = @_;
	return "SELECT count(*), count(DISTINCT message_id) FROM broker.find_messages('${service}_queue')";
}

$far->sql(
	"SELECT broker.create_service(name, 'first_queue') FROM unnest('{second, third}'::text[]) name;
	 SELECT broker.create_topic('relay'), broker.subscribe('relay', 'first')");
add_route($near, 'first', 'north', $far);
add_route($near, 'second', 'north');
add_route($near, 'third', 'south', $far);
$near->sql(
	"SELECT broker.create_topic('news');
	 SELECT broker.subscribe('news', name) FROM unnest('{first, second, third}'::text[]) name");

my $id = $near->sql("SELECT broker.post('news', 0, deliver_at => 'infinity')");

$near->sql("SELECT broker.post('news', 1, key => 'single $_')") for 1 .. 10;
$near->sql(
	"SELECT count(broker.post('news', 1, key => n::text)) FROM generate_series(1, 3000) n;
	 SELECT broker.post_batch('news', ARRAY(SELECT generate_series(1, 3000)), key => 'packed')");
wait_until_sent($near);
$far->is(census('first'), '18033|18033', 'copies over one link and over two');
$far->is("SELECT count(*) FROM broker.find_messages('first_queue', '$id')", 3, "the post's id finds them");
$far->is("SELECT broker.cancel('first_queue', '$id'), broker.purge('first_queue')", 't|18030', 'and cancels them');

add_route($near, 'relay', 'north');
$near->sql(
	"SELECT broker.unsubscribe('news', 'second'), broker.unsubscribe('news', 'third'), broker.subscribe('news', 'relay');
	 SELECT broker.post('news', 'once')");
wait_until_sent($near);
$far->is(bodies('first'), 'once', 'a service that two paths lead to gets one copy');

$near->sql("SELECT broker.create_service('back', 'home_queue'), broker.subscribe('news', 'home')");
add_route($far, 'back', 'near', $near);
$far->sql("SELECT broker.subscribe('relay', 'back')");
$near->sql("SELECT broker.post('news', 'around')");
$near->eventually(census('home'), '2|2', 'a local copy and one that comes back');

done_testing();
