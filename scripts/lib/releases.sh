# shellcheck shell=bash disable=SC2154 # sandbox.sh sets the sandbox's variables
# Earlier versions of the extension, built from git's history for test/t/091_update.pl.

# Prints "VERSION COMMIT" lines. Until there is a release, HEAD stands in as version 0.0.0.
earlier_versions() {
	grep '^[0-9]' test/update/releases || echo 0.0.0 HEAD
}

# Usage: obstacle_to_building COMMIT
obstacle_to_building() {
	if [[ ! -e .git ]] || ! git cat-file -e "$1^{commit}" 2>/dev/null; then
		echo "needs git's history, to build the earlier version from commit $1"
	elif [[ $1 == HEAD && $(git status --porcelain src/sql) ]]; then
		echo "HEAD stands in for a release, and src/sql has changed since"
	fi
}

# Usage: stage_earlier_version VERSION COMMIT
stage_earlier_version() {
	local source=$sandbox/source-$1 stage=$sandbox/stage-$1
	say "Building version $1 from $2"
	mkdir "$source"
	git archive "$2" | tar --extract --directory="$source"
	sed -i "s/^default_version = .*/default_version = '$1'/" "$source/broker.control"
	make_quietly "$source" install DESTDIR="$stage" COPT=-O0
	add_server_to_stage
	BROKER_EARLIER_VERSIONS+="$1 $(dirname "$stage$("$PG_CONFIG" --bindir)")"$'\n'
}

# Exports BROKER_EARLIER_VERSIONS, of "VERSION PREFIX" lines, or else BROKER_NO_EARLIER_VERSIONS,
# which says why.
stage_earlier_versions() {
	local version commit
	export BROKER_EARLIER_VERSIONS='' BROKER_NO_EARLIER_VERSIONS=''
	while read -r version commit; do
		BROKER_NO_EARLIER_VERSIONS=$(obstacle_to_building "$commit")
		[[ ! $BROKER_NO_EARLIER_VERSIONS ]] || return 0
		stage_earlier_version "$version" "$commit"
	done < <(earlier_versions)

	# The test writes update scripts of its own.
	((EUID != 0)) || chown "$server_user" "$stage$("$PG_CONFIG" --sharedir)/extension"
}
