#!/bin/sh
# Makes a worker of a machine that the autoscaler has ordered. After a failure or
# a reboot it goes on where it was. Once k3s has started, its files are k3yard's.
set -eu
cd /var/lib/k3yard

run_all() {
	for input in "$1"-*.input; do
		[ ! -f "$input" ] || sh run-once.sh <"$input"
	done
}

configure() (
	umask 077
	mkdir -p /etc/rancher/k3s
	{
		printf 'node-name: "%s"\nnode-ip: "%s"\n' "$(hostname)" "$address"
		cat "$@"
	} >/etc/rancher/k3s/config.yaml.k3yard
	mv -f /etc/rancher/k3s/config.yaml.k3yard /etc/rancher/k3s/config.yaml
)

if [ ! -e started ]; then
	read -r range gateway mtu <private-network
	link=$(sh private-address.sh)
	address=${link#* }
	link=$(ip -o link show dev "${link% *}")
	link=${link#*link/ether }
	echo "$address ${link%% *} $range $gateway $mtu" >private-link

	[ -e installed ] || sh install.sh
	sh provide.sh <needs
	run_all before

	configure agent-config agent-labels
	systemctl daemon-reload
	systemctl enable k3s-agent
	sync
	systemctl start k3s-agent
	# k3s would put the labels back at each start, whatever the spec says by then.
	configure agent-config
	touch started
	sync
fi
run_all after
