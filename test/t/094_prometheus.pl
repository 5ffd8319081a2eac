# The exporter's queries and the alert rules in examples/prometheus.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use HTTP::Tiny;
use IPC::Run ();
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep time);

my $unpacked = PostgreSQL::Test::Utils::tempdir;
local $ENV{PATH} = "$ENV{PATH}:$unpacked/usr/bin";

sub is_on_path
{
	my ($program) = @_;
	return grep { -x "$_/$program" } split /:/, $ENV{PATH};
}

# Debian's packages are unpacked and not installed, which would start system services.
sub provide
{
	my ($program, @packages) = @_;

	for my $package (@packages)
	{
		last if is_on_path($program);
		run_log([ 'sh', '-c', 'cd "$1" && apt-get -qq download "$2" && dpkg-deb -x "$2"_*.deb .', 'sh', $unpacked, $package ]);
	}
	return is_on_path($program);
}

plan skip_all => 'needs prometheus-postgres-exporter and promtool'
  unless provide(('prometheus-postgres-exporter') x 2) && provide('promtool', qw(promtool prometheus));

my $folder = 'examples/prometheus';
my $db = BrokerDatabase->start('main');
my $address = '127.0.0.1:' . PostgreSQL::Test::Cluster::get_free_port();
my $exporter;

END
{
	local $? = $?;
	$exporter->kill_kill(grace => 1) if $exporter;
}

sub scrape
{
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	while (time < $deadline)
	{
		my $response = HTTP::Tiny->new(no_proxy => '127.0.0.1')->get("http://$address/metrics");

		return $response->{content} if $response->{success};
		sleep 0.05;
	}
	die 'the exporter does not answer';
}

sub value_of
{
	my ($metrics, $name, @labels) = @_;
	my $labels = join '.*', map { quotemeta } @labels;

	return $metrics =~ /^$name(?:\{.*$labels.*\})? (\S+)$/m ? $1 : undef;
}

$db->create_service('orders');
$db->sql(<<'SQL');
CREATE ROLE exporter LOGIN IN ROLE pg_monitor;
SELECT broker.create_queue(E'"a ""b""\n\\"');
SELECT broker.post('orders', 'secret') FROM generate_series(1, 5);
SELECT broker.post('orders', deliver_at => now() + '1 h');
SELECT broker.receive('orders_queue');
SELECT broker.lease('orders_queue', '1 h');
BEGIN; SELECT broker.receive('orders_queue'); ROLLBACK;
SELECT broker.alter_queue('orders_queue', enabled => false);
SQL

{
	local $ENV{DATA_SOURCE_NAME} = $db->as('exporter')->connstr . ' sslmode=disable';
	$exporter = IPC::Run::start(
		[
			'prometheus-postgres-exporter', "--web.listen-address=$address",
			"--extend.query-path=$folder/queries.yaml", '--disable-default-metrics', '--disable-settings-metrics'
		],
		'<', \undef, '>&', "$PostgreSQL::Test::Utils::log_path/094_prometheus_exporter.log");
}

my $metrics = scrape();
my %expected =
  (depth => 3, delayed => 1, leased => 1, enqueued_total => 5, dequeued_total => 1, failed_total => 1, readers => 0);
my @orders = ('datname="postgres"', 'queue="orders_queue"');

is(value_of($metrics, 'pg_exporter_last_scrape_error'), 0, 'a member of pg_monitor can run every query');
is(value_of($metrics, "broker_queue_$_", @orders), $expected{$_}, $_) for sort keys %expected;
cmp_ok(value_of($metrics, 'broker_queue_oldest_age_seconds', @orders), '>', 0, 'the age');
is(value_of($metrics, 'broker_queue_status_info', @orders, 'status="disabled"'), 1, 'the status');
is(value_of($metrics, 'broker_diagnosis_findings', 'object="queue public.orders_queue"', 'severity="error"'), 1, 'a finding');
unlike($metrics, qr/secret/, 'and no body');

my $ours = join '', $metrics =~ /^((?:# \w+ )?broker_.*\n)/mg;

ok(IPC::Run::run([qw(promtool check metrics)], '<', \$ours), "the metrics follow Prometheus's conventions");

my %used = map { $_ => 1 } slurp_file("$folder/alerts.yaml") =~ /\b(broker_\w+)/g;

ok(defined value_of($metrics, $_), "the rules' $_ is exported") for sort keys %used;
command_ok([ qw(promtool check rules), "$folder/alerts.yaml" ], 'the rules are valid');
command_ok([ qw(promtool test rules), "$folder/alerts_test.yaml" ], 'and fire when they should');

$db->sql("SELECT broker.alter_queue('orders_queue', enabled => true)");
unlike(scrape(), qr/^broker_diagnosis_findings.*severity="error"/m, 'a finding goes with its cause');

done_testing();
