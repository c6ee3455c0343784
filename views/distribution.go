package views

import (
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
)

var (
	distributionOptions = []option{{string(cluster.K3s), cluster.K3s.Title()}, {string(cluster.RKE2), cluster.RKE2.Title()}}

	pluginTitles = map[cluster.Plugin]string{
		cluster.Canal: "Canal", cluster.Flannel: "Flannel", cluster.Calico: "Calico", cluster.Cilium: "Cilium", cluster.NoPlugin: "None: I bring my own",
	}
)

func (c Cluster) distribution() string { return c.Spec.Distribution().Title() }

// keptVolumesPlace ends a sentence about the volumes of a released host. Only those of local-path move.
func (c Cluster) keptVolumesPlace(separator string) string {
	return either(c.Spec.Distribution().HasLocalVolumes(), separator+" in "+node.KeptVolumesDir, "")
}

// distribution is the one that the form names. One that is unknown is worded as k3s.
func (e *Editor) distribution() cluster.Distribution {
	switch d := cluster.Distribution(e.Form.Distribution); d {
	case cluster.RKE2, cluster.Kubeadm:
		return d
	default:
		return cluster.K3s
	}
}

func (e *Editor) settingsTitle() string { return e.distribution().Title() + " settings" }

// pluginOptions has no value for the default, which so follows a change of distribution.
func (e *Editor) pluginOptions() []option {
	var options []option
	for i, plugin := range e.distribution().Plugins() {
		options = append(options, option{either(i == 0, "", string(plugin)), pluginTitles[plugin]})
	}
	return options
}

func (e *Editor) pluginValue() string {
	plugin := e.Form.Topology.Plugin
	return either(plugin == e.distribution().Plugins()[0], "", string(plugin))
}
