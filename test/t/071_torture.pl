# A very short torture run, with faults planted for its checker: see test/torture/README.md.

use strict;
use warnings FATAL => 'all';

use IPC::Run qw(run);
use PostgreSQL::Test::Utils;
use Test::More;

my $python = '/usr/bin/python3';

plan skip_all => 'needs psycopg 3' if system($python, '-c', 'import psycopg') != 0;

local $ENV{PYTHONPATH} = 'test';

# Returns whether the run passed, and its last line.
sub torture
{
	my (@options) = @_;
	my $directory = PostgreSQL::Test::Utils::tempdir;
	my $output;
	my $passed =
	  run([ $python, '-Bm', 'torture', "--directory=$directory", @options ], '>&', \$output);

	note $output;
	return ($passed, (split /\n/, $output)[-1]);
}

my ($passed, $verdict) = torture('--crashes=4', '--messages=20000');
ok($passed, 'a run with each kind of crash passes');
is($verdict, 'no faults', 'and says so');

($passed, $verdict) = torture('--crashes=0', '--messages=0',
	map { "--plant=$_" } qw(loss duplicate swap rollback overlap oversleep tamper));
ok(!$passed, 'a run with planted faults fails');
is( $verdict,
	'faults: duplicate, idle reader, inconsistent queue, lost, out of order, two readers, uncommitted',
	'and finds each of them');

done_testing;
