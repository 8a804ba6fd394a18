# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# What the tests of the verbena command share.
# shellcheck shell=bash

# shellcheck source=tests/tap.sh
source "$SRC/tests/tap.sh"

# gives STATUS COMMAND...: leaves both of its outputs in the file out.
gives() {
	local status=0
	timeout 60 "${@:2}" >out 2>&1 || status=$?
	cat out
	((status == $1)) || { echo "status $status, not $1" && return 1; }
}

# says PATTERN...: each extended regular expression matches a line of out.
says() {
	local pattern
	for pattern; do
		grep -qE -- "$pattern" out || { echo "no line matches: $pattern" && return 1; }
	done
}

never_says() {
	! grep -E -- "$1" out
}

# fresh COMMAND...: in an empty folder, with a fabric directory of its own.
fresh() {
	cd "$(mktemp -d)" || return
	export VERBENA_FABRIC_DIR=$PWD/fabrics
	"$@"
}

# check_as_root NAME COMMAND...
check_as_root() {
	if ((EUID == 0)); then check "$@"; else skip "$1" 'it needs root'; fi
}

# check_in_namespace NAME COMMAND...: for a test that mounts in a user namespace of its own.
check_in_namespace() {
	if unshare -Urm mount -t tmpfs tmpfs "$TMPDIR" 2>/dev/null; then
		check "$@"
	else
		skip "$1" 'user namespaces are not allowed'
	fi
}
