package node

import (
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// OwnerFile names, in its first line, the machine id for which k3yard has installed Kubernetes on a host.
	OwnerFile = stateDir + "/owner"
	// KeptVolumesDir takes the local volumes that are to outlast their cluster. It is beside k3s's data, and so usually on the same disk.
	KeptVolumesDir = "/var/lib/rancher/k3yard-volumes"
	// Occupied is the status with which Reserve and CheckOwner end on a host that is not the machine's.
	Occupied = 3

	storageDir = "/var/lib/rancher/k3s/storage"
	unitDir    = "/etc/systemd/system"
	// releasing stands in for WitnessFile after an uninstall that was cut short. The uninstaller removes the unit first.
	releasing = stateDir + "/releasing"
	// earlierConfig keeps the files that a host had in configDir, which k3s's uninstaller deletes.
	earlierConfig = stateDir + "/earlier-config"
)

// WitnessFile goes when anyone runs the distribution's uninstaller. Without it, whatever installation a host has is someone else's.
func (d Distribution) WitnessFile() string { return d.ConfigDir + "/k3yard-installed" }

// ownFiles are removed after the uninstaller has run, since an installation that was cut short has none.
// Folders on which people mount disks are left to the uninstaller, which spares mount points.
func (d Distribution) ownFiles() []string {
	return []string{
		d.Binary, d.unitFile(cluster.RoleControlPlane), d.unitFile(cluster.RoleWorker), d.ConfigFile(), d.ConfigFile() + ".d", d.tlsDir(),
		d.serverDir() + "/cred", d.serverDir() + "/token", d.serverDir() + "/db/etcd", d.serverDir() + "/db/state.db", d.agentDir() + "/client-kubelet.crt",
	}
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
	data := []string{storageDir + "/[!l]*", storageDir + "/l[!o]*", storageDir + "/lo[!s]*", K3s.snapshotDir() + "/*"}
	return []Trace{
		{"k3s", slices.Concat([]string{OwnerFile}, K3s.ownFiles(), []string{"/opt/bin/k3s", "/usr/bin/k3s", unitDir + "/k3s-*.service"}, data)},
		{"RKE2", []string{RKE2.Binary, "/usr/bin/rke2", "/opt/rke2", RKE2.DataDir}},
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
func (d Distribution) Reserve(machineID string) Command {
	var patterns []string
	for _, trace := range Traces() {
		patterns = append(patterns, trace.Paths...)
	}
	patterns = append(patterns, d.rivals...)
	patterns = append(patterns, slices.DeleteFunc(d.ownFiles(), func(own string) bool { return slices.Contains(patterns, own) })...)
	return Command{Input: line(machineID), Script: `set -eu
umask 077
read -r owner
` + readOwner + `[ "$found" != "$owner" ] || [ ! -e ` + d.WitnessFile() + ` ] || exit 0
for trace in ` + strings.Join(patterns, " ") + `; do
	if [ -e "$trace" ] && [ "$trace $found" != "` + OwnerFile + ` $owner" ]; then
		echo "$trace"
		exit 3
	fi
done
mkdir -p ` + earlierConfig + `
for file in ` + d.ConfigDir + `/*; do
	[ ! -f "$file" ] || cp -p "$file" "` + earlierConfig + `/${file##*/}"
done
echo "$owner" >>` + OwnerFile + `
` + readOwner + `if [ "$found" != "$owner" ]; then
	echo ` + OwnerFile + `
	exit 3
fi
(umask 022 && mkdir -p ` + d.ConfigDir + `)
touch ` + d.WitnessFile() + `
sync`}
}

// CheckOwner succeeds while a host has the installation that followed Reserve. A machine that was ordered has no mark.
func (d Distribution) CheckOwner(n *cluster.Node) (check Command, marked bool) {
	return Command{Input: line(n.MachineID), Script: `set -eu
read -r owner
` + readOwner + `[ "$found" = "$owner" ] && [ -e ` + d.WitnessFile() + ` ] || exit 3`}, n.Host != ""
}

// Uninstall undoes all that followed Reserve but packages and what users' commands did, and touches no installation that is not marked as the machine's.
// If keepAs is not empty, the local volumes are first moved to a folder of that name in KeptVolumesDir.
func (d Distribution) Uninstall(machineID, keepAs string) Command {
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
` + d.dropCilium() + d.keepVolumes() + `if [ -e ` + d.WitnessFile() + ` ] || { [ -e ` + releasing + ` ] && [ ! -e ` + d.unitFile(cluster.RoleControlPlane) + ` ] && [ ! -e ` + d.unitFile(cluster.RoleWorker) + ` ]; }; then
	touch ` + releasing + `
	sync
` + d.uninstall + `
	drop_cilium # Its agent ran until now, and may have put them back.
	rm -rf ` + strings.Join(slices.Concat(d.ownFiles(), d.leftovers), " ") + ` ` + d.WitnessFile() + `
fi
if [ ! -e ` + d.Binary + ` ]; then
	rm -f ` + passwordFile + `
	! grep -q '^` + ownMark + `$' ` + d.registriesPath() + ` 2>/dev/null || rm -f ` + d.registriesPath() + `
	for file in ` + earlierConfig + `/*; do
		[ -f "$file" ] || continue
		mkdir -p ` + d.ConfigDir + `
		cp -p "$file" "` + d.ConfigDir + `/${file##*/}"
	done
fi
for folder in ` + unitDir + `/` + d.ServerUnit + `.service.d ` + unitDir + `/` + d.AgentUnit + `.service.d; do
	rm -f "$folder/k3yard.conf"
	rmdir "$folder" 2>/dev/null || true
done
systemctl daemon-reload
rm -rf ` + moduleFiles + ` ` + stateDir + `
sync`}
}

// CheckUninstalled succeeds once Uninstall has run to its end, perhaps in an earlier attempt that outlived its connection.
func CheckUninstalled() Command { return Command{Script: `[ ! -e ` + OwnerFile + ` ]`} }

// dropCilium comes before the distribution's scripts, which leave Cilium's interfaces and rules. Those can cut the host off.
func (d Distribution) dropCilium() string {
	return `cilium=
if [ -e ` + d.WitnessFile() + ` ] && ip link show dev cilium_host >/dev/null 2>&1; then cilium=yes; fi
drop_cilium() {
	[ -n "$cilium" ] || return 0
	for link in cilium_host cilium_net cilium_vxlan cilium_wg0; do ip link delete "$link" || true; done
	for tables in iptables ip6tables; do "$tables-save" | grep -iv cilium | "$tables-restore" || true; done
} >/dev/null 2>&1
drop_cilium
`
}

// keepVolumes moves them one by one, since their folder may be a mount point. A move between
// disks that was cut short leaves part of a volume on each side, so none is overwritten.
func (d Distribution) keepVolumes() string {
	if !d.Name.HasLocalVolumes() {
		return ""
	}
	return `if [ -e ` + d.WitnessFile() + ` ] && [ -n "$keep" ]; then
	run /usr/local/bin/k3s-killall.sh || true # It ends with iptables' status, and a host may have none.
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
fi
`
}
