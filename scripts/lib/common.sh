# shellcheck shell=bash
# Sourced first by every script: strict mode, the checkout as working
# directory, and an environment that leads to no existing server.

set -euo pipefail
shopt -s nullglob
umask 022

cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# A calling make's options and job server are not meant for the makes we run.
unset MAKEFLAGS MAKELEVEL MFLAGS
for variable in $(compgen -e -X '!PG[A-Z]*'); do
	unset "$variable"
done

say() {
	printf '== %s\n' "$*" >&2
}

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

# Usage: control_value NAME
control_value() {
	sed -n "s/^$1 = '\(.*\)'/\1/p" broker.control
}
