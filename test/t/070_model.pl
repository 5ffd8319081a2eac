# Random operations against a reference model: see test/torture/README.md.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use IPC::Run qw(run);
use Test::More;

my $python = '/usr/bin/python3';

plan skip_all => 'needs psycopg 3' if system($python, '-c', 'import psycopg') != 0;

my $seed = $ENV{MODEL_SEED} // int rand 1e9;
my $steps = $ENV{MODEL_STEPS} // 2000;

diag "MODEL_SEED=$seed MODEL_STEPS=$steps";
local $ENV{PYTHONPATH} = 'test';

# With room for one queue, a look at another drops its bookmarks. So three are tried without that.
my %pools = (
	default => [],
	smallest =>
	  [ 'broker.max_active_queues = 1', 'broker.group_lock_slots = 1', 'broker.bookmark_slots = 0' ],
	small => [ 'broker.group_lock_slots = 1', 'broker.bookmark_slots = 3' ]);

for my $size (sort keys %pools)
{
	my $db = BrokerDatabase->start($size, @{ $pools{$size} });
	my @command = ($python, '-Bm', 'torture.model', $db->connstr, "--seed=$seed", "--steps=$steps");
	my $output;

	ok(run(\@command, '>&', \$output), "the model agrees, with the $size pools")
	  or diag $output;
	note $output;
	$db->node->stop;
}

done_testing;
