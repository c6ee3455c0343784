package addon

import "github.com/k3yard/k3yard/internal/cluster"

func cephRBDEntry() Addon {
	return cephEntry("ceph-csi-rbd", "Ceph RBD driver", "Backs persistent volume claims with block images in a Ceph cluster of yours.",
		func(a *cluster.Addons) *cluster.Addon { return &a.CephRBD })
}

func cephFSEntry() Addon {
	return cephEntry("ceph-csi-cephfs", "CephFS driver", "Backs persistent volume claims with shared file systems in a Ceph cluster of yours.",
		func(a *cluster.Addons) *cluster.Addon { return &a.CephFS })
}

func cephEntry(name, title, summary string, setting func(*cluster.Addons) *cluster.Addon) Addon {
	return Addon{
		Name: name, Title: title, Summary: summary,
		Repo: "https://ceph.github.io/csi-charts", Chart: name, Version: "3.17.1", Namespace: systemNamespace,
		Needs:   []string{cluster.CephClient},
		Leaves:  "The data stays in Ceph, but no pod can mount or unmount these volumes.",
		Setting: setting,
		values:  typed(func(in Inputs) cephValues { return cephValuesFor(name, in.Spec.Can().Windows) }),
		warnings: func(spec *cluster.Spec) []string {
			if setting(&spec.Addons).Overrides != (cluster.Overrides{}) {
				return nil
			}
			return []string{"The " + title + " knows no Ceph cluster yet. Give csiConfig, secret and storageClass in its values."}
		},
	}
}

type cephValues struct {
	Config      string `yaml:"configMapName"`
	CephConfig  string `yaml:"cephConfConfigMapName"`
	KMSConfig   string `yaml:"kmsConfigMapName"`
	Provisioner struct {
		Replicas int `yaml:"replicaCount"`
	} `yaml:"provisioner"`
	NodePlugin struct {
		Tolerations []toleration `yaml:"tolerations"`
		// Selector is left out where every node is Linux, so that no release changes for it.
		Selector map[string]string `yaml:"nodeSelector,omitempty"`
		// Metrics would be served on a port of each node's own.
		Metrics toggle `yaml:"httpMetrics"`
	} `yaml:"nodeplugin"`
}

// cephValuesFor renames the ConfigMaps, which both charts would otherwise claim.
func cephValuesFor(name string, mayHaveWindows bool) cephValues {
	values := cephValues{Config: name + "-config", CephConfig: name + "-ceph-config", KMSConfig: name + "-kms-config"}
	// The chart's three need a node each.
	values.Provisioner.Replicas = 1
	values.NodePlugin.Tolerations = []toleration{{Operator: "Exists"}}
	if mayHaveWindows {
		values.NodePlugin.Selector = map[string]string{"kubernetes.io/os": string(cluster.Linux)}
	}
	return values
}
