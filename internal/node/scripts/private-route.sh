#!/bin/sh
# Runs at each boot of a machine without a public address, whose way out is the network's gateway.
set -euf
cd /var/lib/k3yard
read -r range gateway mtu <private-network
read -r resolvers <resolvers

routed() { ip -4 route show default | grep -qF "via $gateway "; }
# The first is systemd-resolved's stub.
resolving() { grep -qsxE "nameserver (127.0.0.53|${resolvers%% *})" /etc/resolv.conf; }

# Images differ in what manages the interface, and each of those drops the route or rewrites
# resolv.conf when it restarts or loses its lease. The failure has systemd run this script again.
if [ "${1:-}" = watch ]; then
	while routed && resolving; do sleep 5; done
	echo "The default route or the resolvers are gone" >&2
	exit 1
fi

link=$(sh private-address.sh)
ip route replace default via "$gateway" dev "${link% *}" onlink

# One that is still starting would not count as active yet.
settings=/etc/systemd/resolved.conf.d/k3yard.conf
if [ ! -s "$settings" ] && systemctl is-enabled --quiet systemd-resolved 2>/dev/null; then
	mkdir -p "${settings%/*}"
	printf '[Resolve]\nDNS=%s\n' "$resolvers" >"$settings"
	systemctl restart systemd-resolved
fi
if ! resolving; then
	# This also replaces a link to a file that a DHCP client keeps.
	printf 'nameserver %s\n' $resolvers >/etc/resolv.conf.k3yard
	mv -f /etc/resolv.conf.k3yard /etc/resolv.conf
fi
