#!/bin/sh
# Reads what the machine needs, a kind and a name in each line, and adds what it lacks.
set -euf
export LC_ALL=C DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
log=/var/lib/k3yard/provide-output
mkdir -p /var/lib/k3yard

fail() {
	echo "$1" >&2
	exit 1
}

# Writing to a connection that has broken would kill a package manager half-way.
quietly() {
	flock -o /var/lib/k3yard/lock "$@" >"$log" 2>&1 </dev/null
}

with_apt() {
	# Only "install" can wait for its lock. Stale lists may still serve, so other failures are left to it.
	for try in $(seq 60); do
		if quietly apt-get -q update || ! grep -q "Could not get lock" "$log"; then break; fi
		sleep 5
	done
	# A loss of power may have cut an installation short.
	quietly dpkg --force-confold --configure -a || true
	quietly apt-get -q -y -o DPkg::Lock::Timeout=300 -o DPkg::Options::=--force-confold -o APT::Cmd::Pattern-Only=true \
		--no-install-recommends install -- "$@"
}

with_dnf() {
	quietly dnf -q -y install "$@"
}

debs= rpms= modules= services=
while read -r kind name; do
	case $kind in
	deb) debs="$debs $name" ;;
	rpm) rpms="$rpms $name" ;;
	module) modules="$modules $name" ;;
	service) services="$services $name" ;;
	esac
done

missing=
if command -v apt-get >/dev/null; then
	manager=with_apt
	for name in $debs; do
		case $name in
		*=*) wanted="installed ${name#*=}" ;;
		*) wanted=installed ;;
		esac
		dpkg-query -W -f '${db:Status-Status}\n${db:Status-Status} ${Version}\n' -- "${name%%=*}" 2>/dev/null | grep -qxF "$wanted" ||
			missing="$missing $name"
	done
elif command -v dnf >/dev/null; then
	manager=with_dnf
	for name in $rpms; do
		{ rpm -q -- "$name" || rpm -q --whatprovides -- "$name"; } >/dev/null 2>&1 || missing="$missing $name"
	done
elif [ -n "$debs$rpms" ]; then
	fail "Packages need apt or dnf, and this machine has neither"
fi
if [ -n "$missing" ] && ! "$manager" $missing; then
	tail -n 25 "$log" >&2
	fail "These packages could not be installed:$missing"
fi

for name in $modules; do
	[ -d "/sys/module/$name" ] || modprobe -- "$name" || fail "The kernel module $name could not be loaded"
	mkdir -p /etc/modules-load.d
	echo "$name" >"/etc/modules-load.d/k3yard-$name.conf"
done

for name in $services; do
	if ! systemctl is-enabled --quiet -- "$name" || ! systemctl is-active --quiet -- "$name"; then
		systemctl enable --now -- "$name" || fail "The service $name could not be started"
	fi
done
