# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# What the tests share that run one of Debian's programs on both libraries.
# shellcheck shell=bash
source "$SRC/tests/tap.sh"

on_verbena() {
	verbena run --kernel -- "$@"
}

on_distribution() {
	env -u LD_LIBRARY_PATH "$@"
}

# require PROGRAM PACKAGE
require() {
	[[ $SANITIZERS == no ]] || skip_all "Debian's programs are not built with sanitizers"
	[[ -x /usr/bin/$1 ]] || skip_all "$2 is not installed"
}
