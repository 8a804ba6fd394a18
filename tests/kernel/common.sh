# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# What the tests share that compare Verbena with the distribution's libraries on a kernel device.
# shellcheck shell=bash disable=SC2034
source "$SRC/tests/tap.sh"

device=$VERBENA_TEST_DEVICE
gid=${VERBENA_TEST_GID-}
# PATH starts with our programs, which have the same names.
debian=/usr/bin

on_verbena() {
	"$STAGE/bin/verbena" run --kernel -- "$@"
}

on_distribution() {
	env -u LD_LIBRARY_PATH "$@"
}

is_iwarp() {
	grep -q RNIC "/sys/class/infiniband/$device/node_type"
}

# require PATH PACKAGE
require() {
	[[ $SANITIZERS == no ]] || skip_all "Debian's programs cannot load a sanitizer build"
	[[ -e $1 ]] || skip_all "$1 is missing; it is in $2"
}

if [[ ! -d /sys/class/infiniband/$device ]]; then
	echo "Bail out! The kernel has no device $device"
	exit 1
fi
