#!/bin/sh
# Runs at each boot of a machine without a public address, whose way out is the network's gateway.
set -euf
cd /var/lib/k3yard
read -r range gateway mtu <private-network
read -r resolvers <resolvers
link=$(sh private-address.sh)
ip route replace default via "$gateway" dev "${link% *}" onlink

# Otherwise systemd-networkd drops the route when an update restarts it.
mkdir -p /etc/systemd/networkd.conf.d
printf '[Network]\nManageForeignRoutes=no\n' >/etc/systemd/networkd.conf.d/k3yard.conf

# One that is still starting would not count as active yet.
if systemctl is-enabled --quiet systemd-resolved 2>/dev/null; then
	mkdir -p /etc/systemd/resolved.conf.d
	printf '[Resolve]\nDNS=%s\n' "$resolvers" >/etc/systemd/resolved.conf.d/k3yard.conf
	systemctl restart systemd-resolved
else
	# This also replaces a link to a file that a DHCP client keeps.
	printf 'nameserver %s\n' $resolvers >/etc/resolv.conf.k3yard
	mv -f /etc/resolv.conf.k3yard /etc/resolv.conf
fi
