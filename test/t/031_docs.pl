# The SQL in the README and in every page under docs/ runs, and prints what the page shows.
#
# A page's blocks fenced as "sql" run in order, in one psql session, in a new database. That has
# the extension, unless the page creates it. To keep a block from running, give it any other
# language, such as "pgsql" or "tsql".
#
# A block fenced as "output" is what the "sql" block before it must print last, apart from
# alignment and row counts. The SQL is repeated until it does, so a page can show the work of a
# background worker with a query in a block of its own.

use strict;
use warnings FATAL => 'all';

use BrokerDatabase;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep time);

my $server = BrokerDatabase->start('main', 'broker.worker_idle_timeout = 100');

sub blocks_of
{
	my ($page) = @_;
	my $text = slurp_file($page);
	my @blocks;

	while ($text =~ /^( *)```(\w*)[^\n]*\n(.*?)^\1```$/msg)
	{
		my ($language, $content) = ($2, $3);
		my $line = 1 + substr($text, 0, $-[0]) =~ tr/\n//;

		push @blocks, { sql => $content, name => "$page:$line" } if $language eq 'sql';
		$blocks[-1]{output} = $content if $language eq 'output';
	}
	return @blocks;
}

sub without_layout
{
	my ($table) = @_;
	my @lines = grep { !/^(?:[-+\s]*|\(\d+ rows?\))$/ } split /\n/, $table;

	return join '', map { "\n" . s/^\s+|\s+$//gr =~ s/\s*\|\s*/|/gr } @lines;
}

# Returns what is wrong with a block, or nothing.
sub fault_of
{
	my ($session, $block) = @_;
	my $expected = without_layout($block->{output} // '');
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	while (1)
	{
		$session->{stderr} = '';
		my $output = $session->query($block->{sql});

		return $session->{stderr} if $session->{stderr} =~ /\b(?:ERROR|FATAL|error):|invalid command/;
		return if without_layout($output) =~ /\Q$expected\E\z/;
		return "expected:\n$block->{output}\ngot:\n$output" if time > $deadline;
		sleep 0.02;
	}
}

for my $page ('README.md', glob 'docs/*.md')
{
	my @blocks = blocks_of($page) or next;
	my $db = $server->create_database(lc $page =~ s/\W/_/gr);

	$db->sql('CREATE EXTENSION broker') unless grep { $_->{sql} =~ /CREATE EXTENSION broker/i } @blocks;

	my $session = $db->session;
	$session->query("\\set ON_ERROR_STOP off\n\\pset format aligned\n\\pset tuples_only off\n");

	for my $block (@blocks)
	{
		my $fault = fault_of($session, $block);

		next if ok(!defined $fault, $block->{name});
		diag($fault);
		last;
	}
	$session->quit;
}

done_testing();
