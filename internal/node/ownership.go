package node

import (
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// OwnerFile names, in its first line, the machine id for which k3yard has installed k3s on a host.
	OwnerFile = stateDir + "/owner"
	// WitnessFile goes when anyone runs k3s's uninstaller. Without it, whatever k3s a host has is someone else's.
	WitnessFile = configDir + "/k3yard-installed"
	// KeptVolumesDir takes the local volumes that are to outlast their cluster. It is beside k3s's data, and so usually on the same disk.
	KeptVolumesDir = "/var/lib/rancher/k3yard-volumes"
	// Occupied is the status with which Reserve and CheckOwner end on a host that is not the machine's.
	Occupied = 3

	configDir  = "/etc/rancher/k3s"
	storageDir = "/var/lib/rancher/k3s/storage"
	unitDir    = "/etc/systemd/system"
	// releasing stands in for WitnessFile after an uninstall that was cut short. The uninstaller removes the unit first.
	releasing = stateDir + "/releasing"
	// earlierConfig keeps the files that a host had in configDir, which k3s's uninstaller deletes.
	earlierConfig = stateDir + "/earlier-config"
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
	// All in the folder for volumes but lost+found, which an empty disk has.
	data := []string{storageDir + "/[!l]*", storageDir + "/l[!o]*", storageDir + "/lo[!s]*", serverDir + "/db/snapshots/*"}
	return []Trace{
		{"k3s", slices.Concat([]string{OwnerFile}, k3sFiles, []string{"/opt/bin/k3s", "/usr/bin/k3s", unitDir + "/k3s-*.service"}, data)},
		{"RKE2", []string{"/usr/local/bin/rke2", "/usr/bin/rke2", "/opt/rke2", "/var/lib/rancher/rke2"}},
		{"kubeadm", []string{"/etc/kubernetes/kubelet.conf", "/etc/kubernetes/admin.conf", "/var/lib/kubelet/config.yaml"}},
		{"k0s", []string{"/var/lib/k0s"}},
		{"MicroK8s", []string{"/var/snap/microk8s/current"}},
	}
}

const readOwner = `found=
[ ! -e ` + OwnerFile + ` ] || read -r found <` + OwnerFile + ` || true
`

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
` + readOwner + `[ "$found" != "$owner" ] || [ ! -e ` + WitnessFile + ` ] || exit 0
for trace in ` + strings.Join(patterns, " ") + `; do
	if [ -e "$trace" ] && [ "$trace $found" != "` + OwnerFile + ` $owner" ]; then
		echo "$trace"
		exit 3
	fi
done
mkdir -p ` + earlierConfig + `
for file in ` + configDir + `/*; do
	[ ! -f "$file" ] || cp -p "$file" "` + earlierConfig + `/${file##*/}"
done
echo "$owner" >>` + OwnerFile + `
` + readOwner + `if [ "$found" != "$owner" ]; then
	echo ` + OwnerFile + `
	exit 3
fi
mkdir -p ` + configDir + `
touch ` + WitnessFile + `
sync`}
}

// CheckOwner succeeds while a host has the installation that followed Reserve. A machine that was ordered has no mark.
func CheckOwner(n *cluster.Node) (check Command, marked bool) {
	return Command{Input: line(n.MachineID), Script: `set -eu
read -r owner
` + readOwner + `[ "$found" = "$owner" ] && [ -e ` + WitnessFile + ` ] || exit 3`}, n.Host != ""
}

// Uninstall undoes all that followed Reserve but packages and what users' commands did, and touches no k3s that is not marked as the machine's.
// If keepAs is not empty, the local volumes are first moved to a folder of that name in KeptVolumesDir.
func Uninstall(machineID, keepAs string) Command {
	return Command{Input: line(machineID + " " + keepAs), Script: `set -eu
umask 077
read -r owner keep
` + readOwner + `[ "$found" = "$owner" ] || exit 0

run() {
	[ -e "$1" ] || return 0
	` + alone + `"$1" >` + lastOutput + ` 2>&1 </dev/null && return 0
	cat ` + lastOutput + `
	return 1
}
` + alone + `true
` + dropCilium + `if [ -e ` + WitnessFile + ` ] && [ -n "$keep" ]; then
` + keepVolumes + `fi
if [ -e ` + WitnessFile + ` ] || { [ -e ` + releasing + ` ] && [ ! -e ` + unitDir + `/k3s.service ] && [ ! -e ` + unitDir + `/k3s-agent.service ]; }; then
	touch ` + releasing + `
	sync
	run /usr/local/bin/k3s-uninstall.sh
	run /usr/local/bin/k3s-agent-uninstall.sh
	drop_cilium # Its agent ran until now, and may have put them back.
	rm -rf ` + strings.Join(k3sFiles, " ") + ` ` + agentDir + `/images/k3s-airgap-images-* ` + WitnessFile + `
fi
if [ ! -e ` + k3s + ` ]; then
	rm -f ` + passwordFile + `
	! grep -q '^` + ownMark + `$' ` + registriesPath + ` 2>/dev/null || rm -f ` + registriesPath + `
	for file in ` + earlierConfig + `/*; do
		[ -f "$file" ] || continue
		mkdir -p ` + configDir + `
		cp -p "$file" "` + configDir + `/${file##*/}"
	done
fi
for folder in ` + unitDir + `/k3s.service.d ` + unitDir + `/k3s-agent.service.d; do
	rm -f "$folder/k3yard.conf"
	rmdir "$folder" 2>/dev/null || true
done
systemctl daemon-reload
rm -rf ` + moduleFiles + ` ` + stateDir + `
sync`}
}

// CheckUninstalled succeeds once Uninstall has run to its end, perhaps in an earlier attempt that outlived its connection.
func CheckUninstalled() Command { return Command{Script: `[ ! -e ` + OwnerFile + ` ]`} }

// dropCilium comes before k3s's scripts, which leave Cilium's interfaces and rules. Those can cut the host off.
const dropCilium = `cilium=
if [ -e ` + WitnessFile + ` ] && ip link show dev cilium_host >/dev/null 2>&1; then cilium=yes; fi
drop_cilium() {
	[ -n "$cilium" ] || return 0
	for link in cilium_host cilium_net cilium_vxlan cilium_wg0; do ip link delete "$link" || true; done
	for tables in iptables ip6tables; do "$tables-save" | grep -iv cilium | "$tables-restore" || true; done
} >/dev/null 2>&1
drop_cilium
`

// keepVolumes moves them one by one, since their folder may be a mount point. A move between
// disks that was cut short leaves part of a volume on each side, so none is overwritten.
const keepVolumes = `	run /usr/local/bin/k3s-killall.sh || true # It ends with iptables' status, and a host may have none.
	for unit in k3s k3s-agent; do
		if systemctl is-active "$unit" >/dev/null; then
			echo "$unit could not be stopped" >&2
			exit 1
		fi
	done
	for volume in ` + storageDir + `/*; do
		[ -e "$volume" ] && [ "${volume##*/}" != lost+found ] || continue
		mkdir -p "` + KeptVolumesDir + `/$keep"
		kept="` + KeptVolumesDir + `/$keep/${volume##*/}"
		while [ -e "$kept" ]; do kept=$kept.again; done
		` + alone + `mv "$volume" "$kept"
	done
`
