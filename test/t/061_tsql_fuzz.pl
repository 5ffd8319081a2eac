# A short run of the Transact-SQL fuzzer, the same each time. "make fuzz" runs it under sanitizers.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use PostgreSQL::Test::Utils;
use Test::More;

my ($seed, $cases) = (1, 1500);
my $db = BrokerDatabase->start('main');
my ($sql, $problems) =
  run_command([ $^X, 'test/tsql/fuzz.pl', $seed, $cases, $PostgreSQL::Test::Utils::timeout_default ]);

is($problems, '', 'the cases are generated');

# A timeout that is meant for a waiting script can also strike just outside it.
my (undef, $output, $errors) = $db->try_sql($sql);

is($output, 'done', 'every damaged script runs or is refused');
is(join("\n", grep { !/statement timeout/ } split /\n/, $errors), '', 'and nothing else goes wrong');

done_testing();
