# What an earlier version stored is whole after ALTER EXTENSION broker UPDATE, in a database that
# is defined exactly as a new one. scripts/lib/releases.sh builds the earlier versions.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use BrokerRoutes;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $obstacle = $ENV{BROKER_NO_EARLIER_VERSIONS} // 'needs the earlier versions that "make test" builds';
plan skip_all => $obstacle if $obstacle;

my %installations = map { split / /, $_, 2 } split /\n/, $ENV{BROKER_EARLIER_VERSIONS};
my ($current) = slurp_file('broker.control') =~ /^default_version = '(.*)'/m;

# Version 0.0.0 is this one with these changes undone. The sign of each is what a comparison shows
# if the update does not make it.
my $stand_in = '0.0.0';
my %changes = (
	'a function' => {
		undo => 'CREATE FUNCTION broker.obsolete() RETURNS int RETURN 1;
		         ALTER EXTENSION broker ADD FUNCTION broker.obsolete()',
		make => 'DROP FUNCTION broker.obsolete()',
		sign => 'CREATE FUNCTION broker.obsolete'
	},
	'a column' => {
		undo => 'ALTER TABLE broker.dedup ALTER dedup_id DROP NOT NULL',
		make => 'ALTER TABLE broker.dedup ALTER dedup_id SET NOT NULL',
		sign => 'dedup_id text NOT NULL'
	},
	'a privilege' => {
		undo => 'GRANT SELECT ON broker.dedup TO PUBLIC',
		make => 'REVOKE SELECT ON broker.dedup FROM PUBLIC',
		sign => 'GRANT SELECT ON TABLE broker.dedup TO PUBLIC'
	},
	'a comment' => {
		undo => "COMMENT ON COLUMN broker.dedup.hash IS 'outdated'",
		make => 'COMMENT ON COLUMN broker.dedup.hash IS NULL',
		sign => 'outdated'
	},
	'a built-in row' => {
		undo => "UPDATE broker.contract_def SET target = '{surplus}' WHERE id = 2",
		make => "UPDATE broker.contract_def SET target = '{}' WHERE id = 2",
		sign => '{surplus}'
	},
	'what is dumped' => {
		undo => "UPDATE pg_extension SET extcondition[array_position(extconfig, 'broker.dedup'::regclass)]
		         = 'WHERE false' WHERE extname = 'broker'",
		make => "SELECT pg_extension_config_dump('broker.dedup', '')",
		sign => 'broker.dedup|WHERE false'
	});

sub write_update_script
{
	my ($node, @changes) = @_;
	my $script = $node->config_data('--sharedir') . "/extension/broker--$stand_in--$current.sql";

	unlink $script;
	append_to_file($script, join '', map { "$changes{$_}{make};\n" } @changes);
	return $script;
}

# Returns the database, and that to which its routes lead.
sub store_everything
{
	my ($server, $name) = @_;
	my $db = add_database($server, $name);
	my $far = add_database($server, "${name}_far", 'far');

	add_address($db, $_, $far) for qw(north south);
	$db->sql('CREATE SERVER down FOREIGN DATA WRAPPER broker');
	$db->sql(slurp_file('test/update/store.sql'));
	add_route($far, 'client', 'back', $db);
	$far->wait_for('SELECT count(*) = 2 FROM far_queue');
	$far->sql("SELECT broker.send(conversation_handle, 'reply') FROM far_queue WHERE key IS NULL");
	$db->wait_for(
		"SELECT EXISTS (SELECT FROM client_queue WHERE message_text = 'reply')
		    AND EXISTS (SELECT FROM broker.dead_letters) AND EXISTS (SELECT FROM broker.activation_errors)
		    AND (SELECT count(*) = 2 FROM broker.transmission_queue)");
	wait_until_sent($far);
	return ($db, $far);
}

# Only in this mode does pg_dump describe an extension's members. It adds OIDs, which we take out.
sub definitions_of
{
	my ($db) = @_;
	my ($dump, $errors) = run_command([ 'pg_dump', '--binary-upgrade', '--schema-only', $db->connstr ]);

	die $errors if $errors ne '';
	$dump =~ s/^(?:.*binary_upgrade_(?:set_|create_empty)|SET relfrozenxid|WHERE oid = '\d+'|\\(?:un)?restrict|-- For binary).*\n//mg;
	$dump =~ s/dbname '\w+'//g;

	return split(/^--\n(?=-- Name: )/m, $dump), split /\n/, $db->sql(
		"SELECT unnest(extconfig)::regclass, unnest(extcondition) FROM pg_extension WHERE extname = 'broker';
		 SELECT * FROM broker.message_type_def WHERE id < 100;
		 SELECT * FROM broker.contract_def WHERE id < 100");
}

sub differences
{
	my ($updated, $fresh) = @_;
	my %surplus;

	$surplus{$_}++ for definitions_of($updated);
	$surplus{$_}-- for definitions_of($fresh);
	return join "\n", map { ($surplus{$_} > 0 ? 'Only updated: ' : 'Only fresh: ') . $_ }
	  grep { $surplus{$_} } sort keys %surplus;
}

my @views = (
	qw(client_queue server_queue job_queue news_queue),
	map { "broker.$_" }
	  qw(databases xml_schema_collections service_message_types service_contracts
	  service_contract_message_usages service_contract_usages service_queues services topics subscriptions
	  routes key_placements conversation_priorities event_notifications conversation_endpoints
	  conversation_groups transmission_queue half_messages dead_letters activation_errors
	  find_messages('job_queue')));

# A link's status is of the moment.
my $contents = join ' UNION ALL ',
  map { "SELECT \$\$$_\$\$ AS view, to_jsonb(v) - 'transmission_status' AS shown FROM $_ v" } @views;

sub check_contents
{
	my ($db) = @_;

	# A later version may show more columns.
	$db->is(
		"WITH now AS ($contents)
		 SELECT * FROM stored WHERE NOT EXISTS (SELECT FROM now WHERE view = stored.view AND shown @> stored.shown)",
		'', 'every row is as it was');
	$db->is("SELECT view FROM ($contents) now EXCEPT ALL SELECT view FROM stored", '', 'and there are no more');
	return;
}

sub check_work_goes_on
{
	my ($db, $far) = @_;
	my $received = "SELECT string_agg(broker.as_text(message_body), ',' ORDER BY message_body) FROM broker.receive";

	$db->sql("SELECT broker.send(open, 'three'), broker.send(routed, '2') FROM dialogs");
	$db->is(
		"SELECT message_sequence_number, broker.as_text(message_body)
		 FROM far_side, broker.receive('server_queue', NULL, conversation => handle)",
		"1|two\n2|three", 'a dialog');
	$db->sql("SELECT broker.post('far', '2', key => 'k')");
	$far->eventually(in_order('far'), '4|0', 'a dialog and a key across a route');
	$db->is("SELECT broker.ack('job_queue', message_id, attempts) FROM leased", 't', 'a lease');
	$db->is("SELECT broker.cancel('job_queue', delayed), broker.commit_half(half) FROM posts",
		't|t', 'a delay and a half message');
	$db->sql("SELECT broker.post('jobs', 'duplicate', dedup_id => 'once'), broker.replay('job_queue', '-infinity')");
	$db->is("$received('job_queue', NULL, max_groups => 10)", 'behind,half,leased,past', 'history and duplicates');
	$db->sql("SELECT broker.post('news', tag => 'sport', headers => jsonb_build_object('score', n))
		FROM generate_series(1, 2) n;
		INSERT INTO orders VALUES (2)");
	$db->is('SELECT count(*) FROM news_queue', 5, 'a subscription and a trigger');
	$db->create_service('absent');
	$db->eventually('SELECT message_text FROM absent_queue', 'held', 'a held message');
	$db->sql(
		"CREATE OR REPLACE FUNCTION handle(m broker.message) RETURNS void LANGUAGE sql
		     AS 'INSERT INTO handled VALUES (broker.as_text(m.message_body))';
		 SELECT broker.redrive('active_queue')");
	$db->eventually('TABLE handled', 'not a number', 'a dead letter and a handler');
	return;
}

sub check_incomplete_updates
{
	my ($db, $fresh) = @_;

	for my $forgotten (sort keys %changes)
	{
		write_update_script($db->node, grep { $_ ne $forgotten } keys %changes);

		my $copy = $fresh->create_database('copy', 'TEMPLATE ' . $db->name);

		$copy->sql('ALTER EXTENSION broker UPDATE');
		like(differences($copy, $fresh), qr/\Q$changes{$forgotten}{sign}/,
			"an update that forgets $forgotten is caught");
		$fresh->sql('DROP DATABASE copy');
	}
	return;
}

sub check_update_from
{
	my ($version) = @_;
	my $old = PostgreSQL::Test::Cluster->new("old_$version", install_path => $installations{$version});

	$old->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
	$old->append_conf('postgresql.conf', "listen_addresses = '127.0.0.1'\nmax_worker_processes = 32");
	$old->start;

	my ($db, $far) = store_everything(BrokerDatabase->on($old), 'updated');

	$db->is("SELECT extversion FROM pg_extension WHERE extname = 'broker'", $version, 'the earlier version runs');
	$db->sql("CREATE TABLE stored AS $contents");
	$db->is('SELECT count(DISTINCT view) FROM stored', scalar @views, 'it has stored something of every kind');
	$_->sql(join ';', map { $_->{undo} } values %changes) for $version eq $stand_in ? ($db, $far) : ();
	$old->stop;

	# The same data and port, under this version's library.
	my $new = PostgreSQL::Test::Cluster->new("new_$version", port => $old->port);

	$old->backup_fs_cold('stored');
	$new->init_from_backup($old, 'stored');
	$new->start;
	($db, $far) = map { BrokerDatabase->on($new, $_->name) } $db, $far;

	my ($fresh) = store_everything(BrokerDatabase->on($new), 'fresh');
	my @scripts;

	$fresh->sql("CREATE TABLE stored AS $contents");
	$db->fails('TABLE job_queue', 'SB070', 'the new library waits for the update') if $version ne $current;
	if ($version eq $stand_in)
	{
		check_incomplete_updates($db, $fresh);
		@scripts = write_update_script($new, keys %changes);
	}
	$_->sql('ALTER EXTENSION broker UPDATE') for $db, $far;
	unlink @scripts;

	is(differences($db, $fresh), '', 'definitions, privileges and comments are those of a new database');
	check_contents($db);
	check_work_goes_on($db, $far);
	$new->stop;
	return;
}

subtest("from $_", \&check_update_from, $_) for sort keys %installations;

done_testing();
