# shellcheck shell=bash disable=SC2154 # sandbox.sh sets the sandbox's variables
# One throwaway server with default settings, for the demo and the benchmarks.

# Usage: start_cluster LOG
# Points PATH and libpq's variables at the server, which is reachable only
# through a socket in its user's private directory. Its log is copied to LOG.
start_cluster() {
	local data
	create_sandbox
	data=$sandbox_work/data
	cluster_log=$1
	trap 'keep_cluster_log; remove_sandbox' EXIT

	say "Starting a throwaway server"
	as_server_user "$sandbox_bindir/initdb" --pgdata="$data" --username=postgres --auth=trust \
		--encoding=UTF8 --no-locale --no-sync >/dev/null
	cat >>"$data/postgresql.conf" <<-EOT
		shared_preload_libraries = 'broker'
		listen_addresses = ''
		port = 5432
		unix_socket_directories = '$sandbox_work'
	EOT
	as_server_user "$sandbox_bindir/pg_ctl" start --silent --pgdata="$data" --log=server.log ||
		die "the server did not start: see $cluster_log"

	export PATH=$sandbox_bindir:$PATH
	export PGHOST=$sandbox_work PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
}

keep_cluster_log() {
	[[ ! -e $sandbox_work/server.log ]] ||
		install -D --mode=644 "$sandbox_work/server.log" "$cluster_log"
}
