# Each folder of src/ uses only those below it in the table of docs/architecture.md.
#
# A file can call only what a header declares. So it is enough that includes lead downward, and
# that a header declares only what the file of its name defines. Within a folder, no file may lead
# back to itself.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use Test::More;

my ($section) = slurp_file('docs/architecture.md') =~ /^## Layers\n(.*?)^## /ms;
my @rows = reverse $section =~ /^\| (`[^|]+) \|/mg;

# The files beside the folders serve all, except the one that loads the library.
my %height = ('' => 0, 'broker.c' => @rows + 1);

for my $row (0 .. $#rows)
{
	$height{$_} = $row + 1 for $rows[$row] =~ m{`(\w+)/`}g;
}

sub layer_of
{
	my ($file) = @_;
	return $file =~ m{^(\w+(?=/)|broker\.c$)} ? $1 : '';
}

# Folders that share a row may not use each other.
sub may_use
{
	my @files = @_;
	my ($user, $used) = map { layer_of($_) } @files;

	return $user eq $used || $height{$user} > $height{$used};
}

my %source = map { s{^src/}{}r => slurp_file($_) } glob 'src/*.[ch] src/*/*.[chly]';
my @files = sort keys %source;

is_deeply([ grep { !exists $height{ layer_of($_) } } @files ], [], 'every folder is in the table')
  or die "docs/architecture.md must say where a new folder belongs\n";

my (%definer, @includes, @declarations);

for my $file (grep { /\.c$/ } @files)
{
	$definer{$_} = $file for $source{$file} =~ /^(?!static\b)\w[^\n(;]*\n(\w+)\(/mg;
	$definer{$_} = $file
	  for $source{$file} =~ /^(?!static|extern|typedef)\w[\w *]*[ *]\(?\*?(\w+)(?:\[\w*\]|\)\(.*\))?(?: =|;)/mg;
}
for my $file (@files)
{
	push @includes, map { [ $file, $_ ] } grep { $source{$_} } $source{$file} =~ /^#include "(.+)"/mg;
	push @declarations, map { [ $file, $definer{$_}, $_ ] }
	  grep { $definer{$_} } $source{$file} =~ /^extern [^;(\[]*?\(?\*?(\w+)[;()\[]/mg;
}

ok(@includes > @files && @declarations > @files, 'the source was understood');
is_deeply([ map { "$_->[0] includes $_->[1]" } grep { !may_use(@$_) } @includes ],
	[], 'includes lead downward');
is_deeply([ map { "$_->[0] declares $_->[2] of $_->[1]" } grep { $_->[0] ne $_->[1] =~ s/c$/h/r } @declarations ],
	[], 'a header declares its own file alone');
is_deeply([ map { $_->[0] } grep { $_->[1] eq 'shmem/queue_state.h' && $_->[0] !~ m{^shmem/} } @includes ],
	[], 'a queue\'s state is private to shmem/');

# Which files each calls: it includes their header, and names one of their functions or variables.
my %calls;

for (@includes)
{
	my ($file, $header) = @$_;
	my $code = $source{$file} =~ s{/\*.*?\*/|"(?:\\.|[^"\\\n])*"}{}gsr;
	my $callee = $header =~ s/h$/c/r;

	$calls{$file}{$callee} = 1
	  if $file ne $callee && grep { ($definer{$_} // '') eq $callee } $code =~ /(?<![.>\w])(\w+)/g;
}

# Files that call nothing are struck off, until only the cycles and their callers are left.
delete @calls{ grep { !/\.c$/ } keys %calls };
ok(keys %calls > 100, 'the calls were understood');
while (my @leaves = grep { my $file = $_; !grep { $calls{$_} } keys %{ $calls{$file} } } keys %calls)
{
	delete @calls{@leaves};
}
is_deeply([ sort keys %calls ], [], 'no file calls one that calls it back');

done_testing();
