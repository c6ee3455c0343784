#!/bin/sh
set -eu

# The machine sees only its own part of each cgroup v1 hierarchy.
awk '$3 == "cgroup" && $4 ~ /^ro/ { print $2 }' /proc/mounts | while read -r hierarchy; do
	mount -o remount,bind,rw "$hierarchy"
done

# Network settings belong to the machine's namespace. The rest of /proc/sys is
# the host's and stays read-only, so kubelet is shown the values that it wants.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net
pretend() {
	file=$(mktemp -p /run)
	echo "$2" >"$file"
	mount --bind "$file" "/proc/sys/$1"
}
pretend kernel/panic 10
pretend kernel/panic_on_oops 1
pretend kernel/keys/root_maxkeys 1000000
pretend kernel/keys/root_maxbytes 25000000
pretend vm/overcommit_memory 1
pretend vm/panic_on_oom 0

ln -sf /dev/null /dev/kmsg
