package addon

import (
	"fmt"

	"github.com/k3yard/k3yard/internal/cluster"
)

const longhornReplicas = 3

func longhornEntry() Addon {
	return Addon{
		Name: "longhorn", Title: "Longhorn", Summary: "Backs persistent volume claims with replicas on the nodes' own disks.",
		Repo: "https://charts.longhorn.io", Chart: "longhorn", Version: "1.12.1", Namespace: "longhorn-system",
		Host: cluster.HostNeeds{
			Packages: []cluster.Package{
				{Deb: "open-iscsi", RPM: "iscsi-initiator-utils"}, {Deb: "nfs-common", RPM: "nfs-utils"},
				{Deb: "cryptsetup", RPM: "cryptsetup"}, {Deb: "dmsetup", RPM: "device-mapper"},
			},
			Modules:  []string{"iscsi_tcp", "dm_crypt"},
			Services: []string{"iscsid"},
		},
		Loses:    "every Longhorn volume, with its data and snapshots",
		Leaves:   "Backups in a backup target stay, as do the packages on the nodes.",
		Reserved: reserve("an uninstall fails without it, and k3yard asks you before one", "defaultSettings.deletingConfirmationFlag"),
		Setting:  func(a *cluster.Addons) *cluster.Addon { return &a.Longhorn },
		values:   typed(longhornValuesFor),
		warnings: longhornWarnings,
	}
}

type longhornValues struct {
	Persistence struct {
		DefaultClass bool `yaml:"defaultClass"`
		Replicas     int  `yaml:"defaultClassReplicaCount"`
	} `yaml:"persistence"`
	CSI struct {
		KubeletDir string `yaml:"kubeletRootDir"`
	} `yaml:"csi"`
	Settings struct {
		MayUninstall bool `yaml:"deletingConfirmationFlag"`
		Autoscaled   bool `yaml:"kubernetesClusterAutoscalerEnabled"`
	} `yaml:"defaultSettings"`
}

// longhornValuesFor leaves the default storage class as it is, so that switching Longhorn on moves nobody's claims.
func longhornValuesFor(in Inputs) longhornValues {
	var values longhornValues
	values.Persistence.Replicas = max(1, min(longhornReplicas, storageNodes(&in.Spec)))
	values.CSI.KubeletDir = "/var/lib/kubelet"
	values.Settings.MayUninstall, values.Settings.Autoscaled = true, len(in.Spec.AutoscaledGroups()) > 0
	return values
}

// storageNodes counts the nodes that run Longhorn and are there to stay.
func storageNodes(spec *cluster.Spec) (count int) {
	for _, group := range openGroups(spec) {
		count += group.Size()
	}
	return count
}

func longhornWarnings(spec *cluster.Spec) (warnings []string) {
	if dedicated := spec.ControlPlane.Dedicated; dedicated != nil && *dedicated && !spec.ServersReserved() {
		warnings = append(warnings, "Longhorn keeps replicas on the servers, and cannot reach them once a first worker has the servers tainted. "+
			"Set controlPlane.dedicated to false.")
	}
	switch nodes := storageNodes(spec); {
	case nodes <= 1:
		warnings = append(warnings, "Longhorn has only one node without taints, so a volume is lost with that node, and keeps it from being drained.")
	case nodes < longhornReplicas:
		warnings = append(warnings, fmt.Sprintf("Longhorn has only %d nodes without taints, so its volumes get that many replicas.", nodes))
	}
	return warnings
}
