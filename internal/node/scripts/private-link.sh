#!/bin/sh
# Runs before each start of k3s. An interface's name can change with the kernel,
# so the private one is looked up by its address every time. If the address is
# not up yet, systemd tries again.
set -euf
read -r address </var/lib/k3yard/private-ip
read -r mtu </var/lib/k3yard/private-mtu

# The second word of the answer is the interface.
set -- $(ip -o -4 addr show to "$address/32")
if [ $# -lt 2 ]; then
	echo "No interface has the private address $address" >&2
	exit 1
fi

ip link set dev "$2" mtu "$mtu"
mkdir -p /etc/rancher/k3s/config.yaml.d
echo "flannel-iface: \"$2\"" >/etc/rancher/k3s/config.yaml.d/50-k3yard-interface.yaml
