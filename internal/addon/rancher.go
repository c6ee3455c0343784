package addon

import (
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
)

const rancherReplicas = 3

func rancherEntry() Addon {
	return Addon{
		Name: cluster.RancherAddon, Title: "Rancher", Summary: "Manages this and other clusters from a web page. It needs cert-manager and the ingress.",
		// The stable repository gets a minor release only some patches in. This one has them all.
		Repo: "https://releases.rancher.com/server-charts/latest", Chart: "rancher", Version: "2.15.0", Namespace: cluster.RancherNamespace,
		Needs: []string{certManager, traefikName},
		Loses: "Rancher's server and Fleet, and with them everyone's way through Rancher into the clusters that it manages",
		Leaves: "Those clusters keep running. Rancher's custom resources and namespaces stay, with its users and tokens; " +
			"Rancher's own rancher-cleanup removes them.",
		Reserved: slices.Concat(
			reserve("addons.rancher.hostname decides it", "hostname"),
			reserve("k3yard signs in with the admin password that it has generated", "bootstrapPassword", "noDefaultAdmin"),
			reserve("k3yard and the agents reach Rancher over TLS through the ingress", "ingress.enabled", "networkExposure", "tls")),
		Setting: func(a *cluster.Addons) *cluster.Addon { return &a.Rancher.Addon },
		chosen:  func(a *cluster.Addons) string { return a.Rancher.Version },
		values:  typed(rancherValuesFor),
		// Rancher reads this Secret itself, so the password is in none of the chart's values.
		secret: func(in Inputs) Secret {
			return Secret{Name: "bootstrap-secret", Data: map[string]string{"bootstrapPassword": in.RancherPassword}}
		},
		check:    checkRancher,
		warnings: rancherWarnings,
	}
}

type rancherValues struct {
	Hostname string `yaml:"hostname"`
	Replicas int    `yaml:"replicas"`
	Ingress  struct {
		Class string `yaml:"ingressClassName"`
	} `yaml:"ingress"`
}

func rancherValuesFor(in Inputs) rancherValues {
	values := rancherValues{Hostname: in.Spec.Addons.Rancher.Hostname, Replicas: max(1, min(rancherReplicas, storageNodes(&in.Spec)))}
	if values.Hostname == "" {
		values.Hostname = in.RancherHostname
	}
	values.Ingress.Class = traefikName
	return values
}

func checkRancher(spec *cluster.Spec, ps *cluster.Problems) {
	if !spec.Ingress.On() {
		ps.Addf("addons.rancher.enabled", "Rancher is reached through the ingress. Set ingress.controller to traefik.")
	}
	if pinned, exact := cluster.ParseVersion(spec.Kubernetes.Version); exact && RancherRefusal(spec, pinned) != "" {
		ps.Addf("kubernetes.version", "%s", RancherRefusal(spec, pinned))
	}
}

func rancherWarnings(spec *cluster.Spec) (warnings []string) {
	if _, known := rancherLineOf(spec); !known {
		warnings = append(warnings, fmt.Sprintf("k3yard does not know which Kubernetes versions Rancher %s takes. If its chart refuses this one, the install fails.", rancherVersion(spec)))
	}
	if spec.Addons.Rancher.Hostname == "" && !spec.IngressBalanced() {
		warnings = append(warnings, "Rancher's name will hold one node's address, and stops working when that node is replaced. "+
			"For more than a trial, set addons.rancher.hostname.")
	}
	return warnings
}
