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

for my $pool (1024, 1)
{
	my $db = BrokerDatabase->start("pool_$pool", "broker.max_active_queues = $pool",
		"broker.group_lock_slots = $pool");
	my @command = ($python, '-Bm', 'torture.model', $db->connstr, "--seed=$seed", "--steps=$steps");
	my $output;

	ok(run(\@command, '>&', \$output), "the model agrees, with pools of $pool")
	  or diag $output;
	note $output;
	$db->node->stop;
}

done_testing;
