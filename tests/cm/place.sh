# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Finds the address of the kernel device under test.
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
