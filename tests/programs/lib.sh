# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# What the tests of the programs share: whose program, on which device, and running two as a pair.
# With VERBENA_TEST_DEVICE (and VERBENA_TEST_GID) the device is the kernel's.
# shellcheck shell=bash

# shellcheck source=tests/tap.sh
source "$SRC/tests/tap.sh"

# shellcheck disable=SC2034 # For the scripts that source this.
declare -A folder=([ours]=$STAGE/bin [debian]=/usr/bin)
launcher=("$STAGE/bin/verbena" run)
debian_program=ibv_rc_pingpong debian_package=ibverbs-utils
device_options=()
if [[ ${VERBENA_TEST_DEVICE-} ]]; then
	launcher+=(--kernel)
	device_options=(-d "$VERBENA_TEST_DEVICE" ${VERBENA_TEST_GID:+-g "$VERBENA_TEST_GID"})
fi

# check_with_debian NAME COMMAND...: check, for a test that runs a program of $debian_package.
check_with_debian() {
	if [[ ! -x /usr/bin/$debian_program ]]; then
		skip "$1" "$debian_package is not installed"
	elif [[ $SANITIZERS != no ]]; then
		skip "$1" "Debian's programs are not built with sanitizers"
	else
		check "$@"
	fi
}

# with_distro_provider CHECK NAME COMMAND...: likewise for Debian's libmlx4.
with_distro_provider() {
	if compgen -G '/usr/lib/*/libibverbs/libmlx4-rdmav34.so' >/dev/null; then
		"$@"
	else
		skip "$2" 'ibverbs-providers is not installed'
	fi
}

# under 'OPTION...' COMMAND...: with more options for verbena run.
under() {
	local options
	read -ra options <<<"$1"
	launcher+=("${options[@]}")
	"${@:2}"
}

# check_pair NAME 'RUN_OPTION...' 'SERVER CLIENT' COMMAND...: skips if either needs what is missing.
check_pair() {
	local how=(check)
	[[ $3 != *debian* ]] || how=(check_with_debian)
	[[ $2 != *distro* ]] || how=(with_distro_provider "${how[@]}")
	"${how[@]}" "$1" under "$2" "${@:4}"
}

# exits STATUS TEXT COMMAND...: COMMAND ends with STATUS, and has TEXT on stderr.
exits() {
	local expected=$1 text=$2 status=0
	shift 2
	timeout 60 "$@" 2>errors || status=$?
	cat errors
	((status == expected)) || { echo "status $status, not $expected" && return 1; }
	grep -qF -- "$text" errors
}

# fails TEXT PROGRAM [OPTION...]
fails() {
	exits 1 "$1" "${launcher[@]}" "${@:2}"
}

# is_port STATE PORT: whether a TCP socket has that port, in a state that matches.
is_port() {
	local port
	printf -v port %04X "$2"
	grep -qsE "^ *[0-9]+: [0-9A-F]+:$port [0-9A-F:]+ $1 " /proc/net/tcp /proc/net/tcp6
}

# start_server COMMAND...: sets port and server, and returns once it listens. Output: server.out.
start_server() {
	# Below the ports that the kernel hands out by itself.
	while port=$((20000 + SRANDOM % 12000)); is_port .. "$port"; do :; done
	timeout 60 "$@" -p "$port" >server.out 2>&1 &
	server=$!
	trap 'kill "$server" 2>/dev/null || true' EXIT
	until is_port 0A "$port"; do
		kill -0 "$server" 2>/dev/null || { cat server.out && return 1; }
		sleep 0.01
	done
}

# await_server: sets server_status.
await_server() {
	server_status=0
	wait "$server" || server_status=$?
	trap - EXIT
	sed 's/^/server: /' server.out
}

# run_pair SERVER... -- CLIENT...: two pingpongs, each a program and its options.
# Sets server_status and client_status, and leaves server.out and client.out.
run_pair() {
	local server_command=()
	while [[ $1 != -- ]]; do
		server_command+=("$1")
		shift
	done
	shift
	start_server "${launcher[@]}" -- "${server_command[@]}" "${device_options[@]}"
	client_status=0
	timeout 60 "${launcher[@]}" -- "$@" "${device_options[@]}" -p "$port" "${host:-127.0.0.1}" \
		>client.out 2>&1 || client_status=$?
	sed 's/^/client: /' client.out
	await_server
}

# ended SERVER_STATUS CLIENT_STATUS
ended() {
	echo "the server's status is $server_status and the client's $client_status"
	((server_status == $1 && client_status == $2))
}
