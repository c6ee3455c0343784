#!/usr/bin/env bash
# Prepares a Debian machine for the lab: installs its tools and builds whatever
# the cache lacks. Safe to repeat.
set -euo pipefail

recipes=$(cd "$(dirname "$0")" && pwd)/recipes
cache=${XDG_CACHE_HOME:-$HOME/.cache}/k3yard-lab

fail() {
	echo "lab: $*" >&2
	exit 1
}

# A result is named after its recipe's checksum, so editing a recipe rebuilds
# it. cache.go derives the same names.
result_of() {
	echo "$cache/$1-$(sha256sum "$recipes/$1.sh" | cut -c1-12)"
}

build() {
	local result
	result=$(result_of "$1")
	[ ! -d "$result" ] || return 0
	echo "lab: building $result"
	rm -rf --one-file-system "$result.partial"
	if ! bash "$recipes/$1.sh" "$result.partial" >"$result.log" 2>&1 9>&-; then
		tail -n 30 "$result.log" >&2
		fail "recipe $1 failed; its whole log is $result.log"
	fi
	mv "$result.partial" "$result"
	rm "$result.log"
}

[ "$(uname -s)" = Linux ] || fail "it needs Linux"
[ "$(uname -m)" = x86_64 ] || fail "it needs an x86-64 machine"
[ "$(id -u)" = 0 ] || fail "it needs root, to make namespaces and cgroups"
command -v apt-get >/dev/null || fail "it needs Debian's apt-get"
{ [ -d "$(result_of kubernetes)" ] && [ -d "$(result_of seaweedfs)" ]; } || command -v micromamba >/dev/null ||
	fail "micromamba is not on PATH. It fetches Kubernetes and SeaweedFS from conda-forge: install it, then run this again"

mkdir -p "$cache"
exec 9>"$cache/setup.lock"
flock 9

missing=()
for package in mmdebstrap debian-archive-keyring systemd-container iproute2 nftables openssh-client; do
	dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
done
if [ ${#missing[@]} -gt 0 ] || [ ! -d "$(result_of rootfs)" ]; then
	apt-get -qq update
fi
if [ ${#missing[@]} -gt 0 ]; then
	DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}"
fi

{
	build kubernetes
	build seaweedfs
} &
conda=$!
build rootfs
wait "$conda"
