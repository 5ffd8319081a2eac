# A call costs the same in a queue ten times the size: see test/torture/README.md.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use IPC::Run qw(run);
use Test::More;

my $python = '/usr/bin/python3';

plan skip_all => 'needs psycopg 3' if system($python, '-c', 'import psycopg') != 0;

my $seed = $ENV{FLAT_SEED} // int rand 1e9;

diag "FLAT_SEED=$seed";
local $ENV{PYTHONPATH} = 'test';

# Vacuum, checkpoints and page images would make the counts depend on timing.
my $db = BrokerDatabase->start(
	'main',
	"shared_preload_libraries = 'broker, pg_stat_statements'",
	'pg_stat_statements.track = none',
	'autovacuum = off',
	'checkpoint_timeout = 1d',
	'max_wal_size = 1GB',
	'full_page_writes = off',
	'shared_buffers = 64MB',
	'synchronous_commit = off');

for my $options ([], ['--old-snapshot'])
{
	my @command = ($python, '-Bm', 'torture.flat', $db->connstr, "--seed=$seed", @$options);
	my $output;

	ok(run([ @command, '--verbose' ], '>&', \$output),
		'costs are flat ' . (@$options ? 'with' : 'without') . ' an old snapshot')
	  or diag $output =~ s/^flat .*\n//gmr;
	note $output;
}

done_testing;
