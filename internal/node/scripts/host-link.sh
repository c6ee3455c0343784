#!/bin/sh
# Runs before each start of k3s. An interface's name can change with the kernel,
# so the node's is looked up anew every time. If this fails, systemd tries again.
set -euf
read -r address </var/lib/k3yard/node-address

# The second word is the interface.
set -- $(ip -o addr show to "$address")
if [ $# -lt 2 ]; then
	echo "No interface has the node's address $address" >&2
	exit 1
fi
mkdir -p /etc/rancher/k3s/config.yaml.d
echo "flannel-iface: \"$2\"" >/etc/rancher/k3s/config.yaml.d/50-k3yard-interface.yaml
