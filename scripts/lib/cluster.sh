# shellcheck shell=bash disable=SC2154 # sandbox.sh sets the sandbox's variables
# Throwaway servers with default settings, for the demos and the benchmarks.

# Usage: start_cluster LOG
# Points PATH and libpq's variables at the server, which is reachable only
# through a socket in its user's private directory. Its log is copied to LOG.
start_cluster() {
	create_sandbox
	cluster_log=$1
	trap 'keep_cluster_log; remove_sandbox' EXIT

	say "Starting a throwaway server"
	add_server data 5432

	export PATH=$sandbox_bindir:$PATH
	export PGHOST=$sandbox_work PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
}

# Usage: add_server NAME PORT [SETTING]
# All have their sockets in one directory, and write to one log.
add_server() {
	local data=$sandbox_work/$1
	as_server_user "$sandbox_bindir/initdb" --pgdata="$data" --username=postgres --auth=trust \
		--encoding=UTF8 --no-locale --no-sync >/dev/null
	cat >>"$data/postgresql.conf" <<-EOT
		shared_preload_libraries = 'broker'
		listen_addresses = ''
		port = $2
		unix_socket_directories = '$sandbox_work'
		${3:-}
	EOT
	control_server "$1" start
}

# Usage: control_server NAME ACTION [PG_CTL_OPTION...]
control_server() {
	as_server_user "$sandbox_bindir/pg_ctl" "${@:2}" --silent --pgdata="$sandbox_work/$1" \
		--log=server.log || die "could not $2 the server: see $cluster_log"
}

keep_cluster_log() {
	[[ ! -e $sandbox_work/server.log ]] ||
		install -D --mode=644 "$sandbox_work/server.log" "$cluster_log"
}
