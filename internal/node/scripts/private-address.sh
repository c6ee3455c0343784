#!/bin/sh
# Waits for the machine's address in the private network, whose interface may be
# attached after the boot. Sets that interface's MTU, and prints its name and address.
set -euf
read -r range gateway mtu </var/lib/k3yard/private-network

for try in $(seq 60); do
	set -- $(ip -o -4 addr show to "$range")
	if [ $# -ge 4 ]; then
		ip link set dev "$2" mtu "$mtu"
		echo "$2 ${4%/*}"
		exit 0
	fi
	# Hetzner's private interfaces have such hardware addresses. Some images leave a late one unconfigured.
	set -- $(ip -o link show | grep "link/ether 86:")
	if [ $# -ge 2 ] && [ $((try % 10)) -eq 0 ]; then
		name=${2%:}
		ip link set dev "$name" up
		{ dhcpcd -4 "$name" || dhclient "$name" || networkctl reconfigure "$name" || true; } >/dev/null 2>&1
	fi
	sleep 2
done
echo "No interface has an address in the private network $range" >&2
exit 1
