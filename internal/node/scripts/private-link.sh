#!/bin/sh
# Runs before each start of k3s. An interface's name can change with the kernel,
# so the private one is looked up anew every time. If this fails, systemd tries again.
set -euf
read -r address mac range gateway mtu </var/lib/k3yard/private-link

# In both answers, the second word is the interface.
set -- $(ip -o -4 addr show to "$address/32")
if [ $# -ge 2 ]; then
	name=$2
else
	set -- $(ip -o link show | grep -i "link/ether $mac ")
	if [ $# -lt 2 ]; then
		echo "No interface has the private address $address or the hardware address $mac" >&2
		exit 1
	fi
	# Nothing configured it on this boot. A DHCP client would not outlive this script.
	name=${2%:}
	ip link set dev "$name" up
	ip addr replace "$address/32" dev "$name"
	ip route replace "$range" via "$gateway" dev "$name" onlink
fi

ip link set dev "$name" mtu "$mtu"
