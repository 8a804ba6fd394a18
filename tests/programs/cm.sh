# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Running the programs of librdmacm as a pair. A side is "ours" or "debian", and a command is one
# string of words. Each side leaves SIDE.out, SIDE.err and, from cm_spy.c, SIDE.calls.
# shellcheck shell=bash

# shellcheck source=tests/programs/lib.sh
source "$SRC/tests/programs/lib.sh"
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0
debian_program=rping debian_package=rdmacm-utils

# become server|client WHOSE COMMAND: replaces this shell.
become() {
	local words
	read -ra words <<<"$3"
	exec timeout 60 "${launcher[@]}" -- env CM_SPY="$PWD/$1.calls" \
		LD_PRELOAD="$BUILD/tests/programs/.libs/cm_spy.so" \
		"${folder[$2]}/${words[0]}" "${words[@]:1}" >"$1.out" 2>"$1.err"
}

# await_text PATTERN FILE PROCESS. Each process that it starts is costly in an emulated guest.
await_text() {
	local pause=0.01
	[[ ! ${VERBENA_TEST_DEVICE-} ]] || pause=0.3
	until [[ -s $2 && $(<"$2") =~ $1 ]]; do
		kill -0 "$3" 2>/dev/null || { cat ./*.err && return 1; }
		sleep $pause
	done
}

# serve WHOSE COMMAND: sets server, and returns once it listens or has joined its group.
serve() {
	rm -f {server,client}.{calls,out,err}
	become server "$@" &
	server=$!
	trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
	await_text 'listen|join' server.calls "$server"
}

# visit WHOSE COMMAND: sets client_status.
visit() {
	client_status=0
	(become client "$@") || client_status=$?
	sed 's/^/client: /' client.err
}

# Sets server_status.
await_end() {
	server_status=0
	wait "$server" || server_status=$?
	sed 's/^/server: /' server.err
}

# For a server that never ends by itself.
stop_server() {
	kill "$server"
	await_end
	((server_status == 143))
	server_status=0
}

# talk SERVER CLIENT SERVER_COMMAND CLIENT_COMMAND: both succeed.
talk() {
	serve "$1" "$3"
	visit "$2" "$4"
	((client_status == 0)) || { cat server.err && return 1; }
	if [[ $3 == cmtime* ]]; then stop_server; else await_end; fi
	ended 0 0
}

# has COUNT PATTERN FILE
has() {
	local found
	found=$(grep -cE -- "$2" "$3") || true
	((found == $1)) || { echo "$3 has $found of '$2', not $1" && return 1; }
}
