# The sender, the receiver and the link are each killed in the middle of a batch (NET-1 to NET-3).

use strict;
use warnings FATAL => 'all';

use BrokerRoutes;
use Test::More;

my ($near, $far) = map { start_server($_) } qw(near far);
my $link = "FROM pg_stat_activity WHERE application_name = 'broker link'";

$far->create_service('sink');
add_route($near, 'sink', 'far', $far);
prepare_traffic($near, 'sink', 3, 3);

# A commit that is not on disk must not be transmitted, as a crash would take it back.
$_->sql('ALTER DATABASE postgres SET synchronous_commit = off') for $near, $far;

sub crash
{
	my ($db) = @_;

	$db->node->stop('immediate');
	$db->node->start;
	return;
}

my %kills = (
	sender => sub { crash($near) },
	receiver => sub { crash($far) },
	link => sub { $far->sql("SELECT pg_terminate_backend(pid) $link") },
	transmitter => sub {
		$near->sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'broker transmitter'");
	});

sub require_standby
{
	my ($name) = @_;

	$far->sql("ALTER SYSTEM SET synchronous_standby_names = '$name'; SELECT pg_reload_conf()");
	return;
}

# Each stops the far side at one moment, and returns how to let it go on.
my %moments = (
	'before it is stored' => sub {
		my $session = $far->session;

		$session->query_safe('BEGIN; LOCK broker.inbound_batch IN SHARE MODE');
		$far->wait_for("SELECT count(*) > 0 $link AND wait_event_type = 'Lock'");
		return sub { $session->{run}->kill_kill };
	},
	'before it is acknowledged' => sub {
		require_standby('absent');
		$far->wait_for("SELECT count(*) > 0 $link AND wait_event = 'SyncRep'");
		return sub { require_standby('') };
	},
	'at any moment' => sub {
		my $count = $far->sql('SELECT count(*) FROM sink_queue');

		$far->wait_for("SELECT count(*) > $count FROM sink_queue");
		return sub { };
	});

for my $victim (sort keys %kills)
{
	for my $moment (sort keys %moments)
	{
		my $traffic = start_traffic($near);
		my $release = $moments{$moment}->();

		$kills{$victim}->();
		$release->();
		stop_traffic($near, $traffic);
		send_traffic($near, 1);
		traffic_arrived($near, $far, 'sink', "the $victim is killed with a batch out, $moment");
	}
}
$near->is('SELECT count(*) FROM source_queue; SELECT count(*) FROM broker.dead_letters', "0\n0", 'nothing was refused');

done_testing();
