# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# What the scripts share: installing packages, and building under build/.
# shellcheck shell=bash

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# Prints the comment that follows the script's licence line.
usage() {
	sed -n '3,/^[^#]/ s/^# \?//p' "$0"
}

# quietly COMMAND...: shows COMMAND's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1 </dev/null) && return
	echo "$output" >&2
	return 1
}

can_install() {
	command -v apt-get >/dev/null && { ((EUID == 0)) || command -v sudo >/dev/null; }
}

# apt_get ARGUMENT...: as root, and without questions other than sudo's.
apt_get() {
	local sudo=()
	((EUID == 0)) || sudo=(sudo)
	quietly "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -y -o DPkg::Lock::Timeout=300 "$@"
}

# install_packages PACKAGE...: installs those of the Debian packages that are missing.
install_packages() {
	local package missing=()
	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian. Assuming that it has the equivalents of: $*" >&2
		return
	fi
	for package; do
		[[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>&1) == ?i\ * ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0

	local advice="as root, run: apt-get update && apt-get install ${missing[*]}"
	can_install || die "packages are missing; $advice"
	echo "Installing ${missing[*]}" >&2
	# One unreachable source fails the update, yet the packages may come from another.
	apt_get update || true
	apt_get install --no-install-recommends "${missing[@]}" || die "cannot install; $advice"
}

# install_build_packages [PACKAGE...]: what any build needs, and these as well.
install_build_packages() {
	install_packages gcc libc6-dev linux-libc-dev make autoconf automake libtool pkgconf \
		libnl-3-dev libnl-route-3-dev libcmocka-dev "$@"
}

# configure_tree NAME [OPTION...]: sets up build/NAME, unless it already has these options.
configure_tree() {
	local name=$1 dir=$top/build/$1
	shift
	# Several scripts share this one. WERROR=1 makes its warnings errors.
	[[ $name != default ]] || set -- --with-valgrind ${WERROR:+--enable-werror} "$@"
	[[ ! -f $top/config.status ]] || die "$top is configured in place; run make distclean"
	[[ -x $top/configure && -f $top/Makefile.in ]] || quietly "$top/autogen.sh" ||
		die 'autogen.sh failed'
	[[ -f $dir/options && $(<"$dir/options") == "$top $*" ]] && return

	# Make would keep objects that were compiled with other options.
	rm -rf "$dir"
	mkdir -p "$dir"
	(cd "$dir" && quietly ../../configure "$@") || die "configure failed; see $dir/config.log"
	echo "$top $*" >"$dir/options"
}

# build_tree NAME TARGET [OPTION...]: makes TARGET in build/NAME, configured with the options.
build_tree() {
	local name=$1 target=$2
	shift 2
	echo "Building in $top/build/$name" >&2
	configure_tree "$name" "$@"
	quietly flock "$top/build/$name" make -C "$top/build/$name" -j"$(nproc)" "$target" || die 'the build failed'
}

# listening PORT: whether a TCP server has it.
listening() {
	grep -qs "^ *[0-9]*: [0-9A-F]*:$(printf %04X "$1") [0-9A-F:]* 0A " /proc/net/tcp{,6}
}

free_port() {
	local port=$((20000 + RANDOM % 12000))
	while listening "$port"; do port=$((port + 1)); done
	echo "$port"
}

tally_passed=0
tally_failed=0
tally_skipped=0

# tally COMMAND...: runs a command, and keeps the counts of its "N passed, N failed" line for
# print_tally. A command that prints no such line counts as one test.
tally() {
	local line counts=() status=0
	local total='^([0-9]+) passed, ([0-9]+) failed(, ([0-9]+) skipped)?$'
	while IFS= read -r line || [[ -n $line ]]; do
		if [[ $line =~ $total ]]; then
			counts=("${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}" "${BASH_REMATCH[4]:-0}")
		else
			printf '%s\n' "$line"
		fi
	done < <("$@" 2>&1)
	wait $! || status=$?

	((${#counts[@]})) || counts=($((status == 0)) 0 0)
	((status == 0 || counts[1] > 0)) || counts[1]=1
	tally_passed=$((tally_passed + counts[0]))
	tally_failed=$((tally_failed + counts[1]))
	tally_skipped=$((tally_skipped + counts[2]))
}

# Prints the total, and fails if anything did.
print_tally() {
	local skipped=
	((tally_skipped == 0)) || skipped=", $tally_skipped skipped"
	echo "$tally_passed passed, $tally_failed failed$skipped"
	((tally_failed == 0))
}
