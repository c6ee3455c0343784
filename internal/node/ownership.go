package node

import (
	"path"
	"slices"
	"strings"
)

const (
	// OwnerFile names, in its first line, the machine id for which k3yard has installed k3s on a host.
	OwnerFile = stateDir + "/owner"
	// KeptVolumesDir takes the local volumes that are to outlast their cluster.
	KeptVolumesDir = "/var/lib/k3yard-volumes"
	// Occupied is the status with which Reserve ends on a host that has another installation.
	Occupied = 3

	storageDir = "/var/lib/rancher/k3s/storage"
	// ownRegistries keeps the registries.yaml that a host came with, which k3s's uninstaller deletes.
	ownRegistries  = stateDir + "/registries-before"
	registriesFile = "/etc/rancher/k3s/registries.yaml"
	unitDir        = "/etc/systemd/system"
)

// k3sFiles are removed after the uninstaller has run, since an installation that was cut short has none.
// Folders on which people mount disks are left to the uninstaller, which spares mount points.
var k3sFiles = []string{
	k3s, unitDir + "/k3s.service", unitDir + "/k3s-agent.service", configFile, configFile + ".d",
	tlsDir, serverDir + "/cred", serverDir + "/token", serverDir + "/db/etcd", serverDir + "/db/state.db", agentDir + "/client-kubelet.crt",
}

// Trace is a sign of an installation.
type Trace struct {
	Product string
	// Paths are shell patterns.
	Paths []string
}

// Traces lists what shows that a host has Kubernetes, or data of one, which installing or uninstalling k3s would harm.
func Traces() []Trace {
	return []Trace{
		{"k3s", slices.Concat([]string{OwnerFile}, k3sFiles, []string{"/opt/bin/k3s", "/usr/bin/k3s", unitDir + "/k3s-*.service", storageDir + "/pvc-*"})},
		{"RKE2", []string{"/usr/local/bin/rke2", "/usr/bin/rke2", "/opt/rke2", "/var/lib/rancher/rke2"}},
		{"kubeadm", []string{"/etc/kubernetes/kubelet.conf", "/etc/kubernetes/admin.conf", "/var/lib/kubelet/config.yaml"}},
		{"k0s", []string{"/var/lib/k0s"}},
		{"MicroK8s", []string{"/var/snap/microk8s/current"}},
	}
}

// Reserve is the first change to a host. It marks the host as the machine's, or prints the trace of
// another installation. Of two that append at once, the first line wins.
func Reserve(machineID string) Command {
	var patterns []string
	for _, trace := range Traces() {
		patterns = append(patterns, trace.Paths...)
	}
	return Command{Input: line(machineID), Script: `set -eu
umask 077
read -r owner
if [ ! -e ` + OwnerFile + ` ]; then
	for trace in ` + strings.Join(patterns, " ") + `; do
		if [ -e "$trace" ]; then
			echo "$trace"
			exit 3
		fi
	done
	mkdir -p ` + stateDir + `
	[ ! -f ` + registriesFile + ` ] || install -m 600 ` + registriesFile + ` ` + ownRegistries + `
	echo "$owner" >>` + OwnerFile + `
	sync
fi
read -r found <` + OwnerFile + ` || true
if [ "$found" != "$owner" ]; then
	echo ` + OwnerFile + `
	exit 3
fi`}
}

// Uninstall undoes all that followed Reserve, and touches no host that is not marked as the machine's.
// If keepAs is not empty, the local volumes are first moved to a folder of that name in KeptVolumesDir,
// one by one, since theirs may be a mount point.
func Uninstall(machineID, keepAs string) Command {
	return Command{Input: line(machineID + " " + keepAs), Script: `set -eu
read -r owner keep
[ -e ` + OwnerFile + ` ] || exit 0
read -r found <` + OwnerFile + ` || true
[ "$found" = "$owner" ] || exit 0

run() {
	[ -e "$1" ] || return 0
	` + alone + `"$1" >` + lastOutput + ` 2>&1 </dev/null && return 0
	cat ` + lastOutput + `
	return 1
}
` + alone + `true
if [ -n "$keep" ]; then
	run /usr/local/bin/k3s-killall.sh || true # It ends with iptables' status, and a host may have none.
	for unit in k3s k3s-agent; do
		if systemctl is-active "$unit" >/dev/null; then
			echo "$unit could not be stopped" >&2
			exit 1
		fi
	done
	for volume in ` + storageDir + `/*; do
		[ -e "$volume" ] || continue
		mkdir -p "` + KeptVolumesDir + `/$keep"
		mv "$volume" "` + KeptVolumesDir + `/$keep/${volume##*/}"
	done
fi
run /usr/local/bin/k3s-uninstall.sh
run /usr/local/bin/k3s-agent-uninstall.sh
rm -rf ` + strings.Join(k3sFiles, " ") + `
rm -rf ` + unitDir + `/k3s.service.d ` + unitDir + `/k3s-agent.service.d ` + agentDir + `/images/k3s-airgap-images-* ` + passwordFile + `
if [ -f ` + ownRegistries + ` ]; then
	mkdir -p ` + path.Dir(registriesFile) + `
	install -m 600 ` + ownRegistries + ` ` + registriesFile + `
fi
systemctl daemon-reload
rm -rf ` + stateDir + `
sync`}
}
