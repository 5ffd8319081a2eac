# Checking what broker.diagnose() finds, and that its remedies work.

package BrokerDiagnosis;

use strict;
use warnings FATAL => 'all';

use Exporter   qw(import);
use Test::More ();

our @EXPORT = qw(finds cures is_healthy);

# One test: a row comes, whose "object: problem" matches. Returns its remedy.
sub finds
{
	my ($db, $pattern, $name, $arguments) = @_;
	my $call = 'broker.diagnose(' . ($arguments // '') . ')';
	my $rows = "FROM $call WHERE object || ': ' || problem ~ \$p\$$pattern\$p\$";

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	$db->eventually("SELECT count(*) $rows", 1, $name) or Test::More::diag($db->sql("SELECT * FROM $call"));
	return $db->sql("SELECT remedy $rows");
}

# Two tests: the row comes, and it goes once its remedy has run, in the far database if one is given.
sub cures
{
	my ($db, $pattern, $name, $far) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	($far // $db)->sql(finds($db, $pattern, $name));
	return $db->eventually("SELECT problem FROM broker.diagnose() WHERE object || ': ' || problem ~ \$p\$$pattern\$p\$",
		'', 'and its remedy works');
}

sub is_healthy
{
	my ($db, $name) = @_;

	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return $db->eventually('SELECT * FROM broker.diagnose()', '', $name // 'then all is well');
}

1;
