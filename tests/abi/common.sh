# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# What the tests of the binary interface share.
# shellcheck shell=bash
source "$SRC/tests/tap.sh"
export LC_ALL=C

# exports LIBRARY: one line each, name@@VERSION for a default version and name@VERSION otherwise.
exports() {
	nm --dynamic --defined-only --with-symbol-versions "$1" | awk '$2 != "A" { print $3 }' | sort
}
