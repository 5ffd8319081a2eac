# shellcheck shell=bash
# Find PostgreSQL and, on Debian and Ubuntu, install whatever is missing.

supported_majors=(18 17 16 15)
package_lists_are_fresh=false

has_apt() {
	command -v apt-get >/dev/null
}

is_installed() {
	[[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

# Usage: require_root WHAT_TO_INSTALL
require_root() {
	((EUID == 0)) || sudo true ||
		die "installing packages takes root or sudo. Have an administrator install: $*"
}

apt_get() {
	local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq
		-o DPkg::Lock::Timeout=300 -o DPkg::Use-Pty=0)
	((EUID == 0)) || command=(sudo "${command[@]}")
	"${command[@]}" "$@" >&2
}

refresh_package_lists() {
	if ! $package_lists_are_fresh; then
		# One unreachable source should not stop packages that come from another.
		apt_get update || say "Going on with the package lists as they are"
		package_lists_are_fresh=true
	fi
}

# Without apt this does nothing, and the first command to miss something says so.
need_packages() {
	has_apt || return 0
	local package missing=()
	for package; do
		is_installed "$package" || missing+=("$package")
	done
	((${#missing[@]} > 0)) || return 0

	require_root "${missing[*]}"
	say "Installing ${missing[*]}"
	refresh_package_lists
	apt_get install --yes --no-install-recommends "${missing[@]}" ||
		die "could not install ${missing[*]}"
}

# Print the newest supported major that is installed, or else that can be.
packaged_major() {
	local major
	for major in "${supported_majors[@]}"; do
		is_installed "postgresql-$major" && echo "$major" && return
	done
	require_root "postgresql postgresql-server-dev-all"
	refresh_package_lists
	for major in "${supported_majors[@]}"; do
		[[ $(LC_ALL=C apt-cache policy "postgresql-$major") =~ Candidate:\ [0-9] ]] &&
			echo "$major" && return
	done
	die "this system packages no PostgreSQL ${supported_majors[-1]} or later." \
		"Add the PostgreSQL project's apt repository, or set PG_CONFIG."
}

# Succeeds when PG_CONFIG belongs to the distribution's packages.
postgres_is_packaged() {
	has_apt && [[ $("$PG_CONFIG" --bindir 2>/dev/null) == /usr/lib/postgresql/* ]]
}

# Get everything that a build needs. Sets PG_CONFIG to a full path, and pg_major.
need_postgres() {
	PG_CONFIG=${PG_CONFIG:-pg_config}
	if [[ $PG_CONFIG == pg_config ]] && has_apt &&
		{ postgres_is_packaged || ! pg_config --bindir &>/dev/null; }; then
		pg_major=$(packaged_major)
		PG_CONFIG=/usr/lib/postgresql/$pg_major/bin/pg_config
		need_packages "postgresql-$pg_major" "postgresql-server-dev-$pg_major"
	fi

	local version
	version=$("$PG_CONFIG" --version) || die "could not run $PG_CONFIG. Set PG_CONFIG."
	PG_CONFIG=$("$PG_CONFIG" --bindir)/pg_config
	version=${version#PostgreSQL }
	pg_major=${version%%[!0-9]*}
	((pg_major >= supported_majors[-1])) ||
		die "PostgreSQL $version is too old: broker needs ${supported_majors[-1]} or later"

	local packages=(make gcc bison flex libc6-dev libxml2-dev)
	if postgres_is_packaged; then
		# The server's headers include Kerberos's.
		packages+=("postgresql-$pg_major" "postgresql-server-dev-$pg_major" libkrb5-dev)
	fi
	need_packages "${packages[@]}"
	export PG_CONFIG
}
