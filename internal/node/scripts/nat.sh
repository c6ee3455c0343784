#!/bin/sh
# Runs at each boot of the NAT machine. Safe to run again. The MSS needs no clamping:
# the nodes announce one that fits the private network, which has the smaller MTU.
set -euf
cd /var/lib/k3yard
read -r range gateway mtu <private-network

fail() {
	echo "$1" >&2
	exit 1
}

sh private-address.sh >/dev/null
command -v iptables >/dev/null || printf 'deb iptables\nrpm iptables\n' | sh provide.sh || fail "iptables could not be installed"
echo 1 >/proc/sys/net/ipv4/ip_forward || fail "Forwarding could not be switched on"

set -- POSTROUTING -s "$range" ! -d "$range" -j MASQUERADE
iptables -w -t nat -C "$@" 2>/dev/null || iptables -w -t nat -A "$@" || fail "iptables refused to masquerade $range"
[ -n "$(ip -4 route show default)" ] || fail "The NAT machine has no route to the internet"
