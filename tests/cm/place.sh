# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Where a test runs: at the address of a kernel device, or in a network of its own.
# shellcheck shell=bash

# Exports VERBENA_TEST_ADDRESS, and VERBENA_TEST_ISOLATED in the guest of tests/kernel/vm.
find_address() {
	local interface
	interface=$(rdma link show "$VERBENA_TEST_DEVICE/1" | sed -n 's/.* netdev \([^ ]*\).*/\1/p')
	[[ $interface ]] || interface=$(find "/sys/class/infiniband/$VERBENA_TEST_DEVICE/device/net/" \
		-mindepth 1 -maxdepth 1 -printf '%f' -quit)
	VERBENA_TEST_ADDRESS=$(ip -4 -brief address show dev "$interface" |
		awk '{ sub("/.*", "", $3); print $3 }')
	export VERBENA_TEST_ADDRESS
	if [[ $interface == @(rxe|siw)-net ]]; then
		export VERBENA_TEST_ISOLATED=1
	elif [[ ! $VERBENA_TEST_ADDRESS ]]; then
		skip_all "$VERBENA_TEST_DEVICE has no IPv4 address"
	fi
}

# enter_network SETUP COMMAND...: becomes COMMAND, in a network where the interface "near" has
# 192.0.2.1. SETUP is a shell command that adds to it.
enter_network() {
	local network="ip link set lo up && ip link add near type veth peer name far &&
		ip address add 192.0.2.1/24 dev near && $1 && ip link set far up && ip link set near up"
	unshare -Urn sh -c "$network" 2>/dev/null || skip_all 'cannot make a network namespace'
	exec unshare -Urn sh -c "$network"' && exec "$@"' - "${@:2}"
}
