# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# TAP output for tests written in bash. Source it, call check or skip for each test, then finish.
# shellcheck shell=bash

tap_count=0
tap_failed=0

# check NAME COMMAND...: passes if COMMAND does, and shows its output otherwise.
# COMMAND runs in a subshell under set -e, so each line of a function is an assertion.
check() {
	local name=$1 log status
	shift
	log=$(mktemp)
	(
		set -e
		"$@"
	) >"$log" 2>&1
	status=$?
	tap_count=$((tap_count + 1))
	if ((status == 0)); then
		echo "ok $tap_count - $name"
	else
		tap_failed=$((tap_failed + 1))
		echo "not ok $tap_count - $name"
		awk '{ print "# " $0 }' "$log"
		echo "# exit status $status"
	fi
	rm -f "$log"
}

# skip NAME REASON
skip() {
	tap_count=$((tap_count + 1))
	echo "ok $tap_count - $1 # SKIP $2"
}

# skip_all REASON: ends the script, before its first test.
skip_all() {
	echo "1..0 # SKIP $1"
	exit 0
}

# The last command of a script, whose status it gives.
finish() {
	echo "1..$tap_count"
	((tap_failed == 0))
}
