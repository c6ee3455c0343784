package addon

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

const hetznerCharts = "https://charts.hetzner.cloud"

// Entries lists the whole catalogue.
func Entries() []Addon {
	return slices.Concat(baseEntries(), []Addon{issuerEntry(), upgradeControllerEntry(), cephClientEntry()}, workloadEntries())
}

// Catalogue lists the entries that have a plain switch.
func Catalogue() []Addon {
	return slices.DeleteFunc(Entries(), func(a Addon) bool { return a.Setting == nil })
}

func baseEntries() []Addon {
	return []Addon{
		{
			Name: "hcloud-ccm", Title: "Hetzner cloud controller", Summary: "Gives nodes their addresses, and Services their load balancers.",
			Repo: hetznerCharts, Chart: "hcloud-cloud-controller-manager", Version: "1.35.0", Namespace: systemNamespace,
			Bootstrap: true, NeedsToken: true,
			Fixed:   "it decides which cloud controller gives the nodes their provider ids, and a node's id cannot change",
			Setting: func(a *cluster.Addons) *cluster.Addon { return &a.CloudController },
			values:  typed(cloudControllerValues),
			Reserved: slices.Concat(
				reserve("the spec's network decides it", "networking", "env.HCLOUD_NETWORK", "env.HCLOUD_NETWORK_ROUTES_ENABLED",
					"env.HCLOUD_LOAD_BALANCERS_ENABLED", "env.HCLOUD_LOAD_BALANCERS_PRIVATE_SUBNET_IP_RANGE"),
				reserve("it has to work in the cluster's own project", "env.HCLOUD_TOKEN", "env.HCLOUD_TOKEN_FILE", "env.HCLOUD_ENDPOINT"),
				reserveTokenMark("podAnnotations")),
		},
		{
			Name: "hcloud-csi", Title: "Hetzner CSI driver", Summary: "Backs persistent volume claims with Hetzner volumes.",
			Repo: hetznerCharts, Chart: "hcloud-csi", Version: "2.22.1", Namespace: systemNamespace,
			NeedsToken: true,
			Fixed:      "it is the default storage class, in place of k3s's local storage, and volumes work only with their own driver",
			Setting:    func(a *cluster.Addons) *cluster.Addon { return &a.CSI },
			values:     typed(csiValues),
			Reserved: slices.Concat(
				reserve("k3yard finds the cluster's volumes by that label", "controller.volumeExtraLabels."+cloud.OwnerLabel),
				reserve("it has to work in the cluster's own project", "controller.hcloudToken"),
				reserveTokenMark("controller.podAnnotations")),
		},
		{
			Name: "cert-manager", Title: "cert-manager", Summary: "Issues and renews TLS certificates.",
			Repo: "https://charts.jetstack.io", Chart: "cert-manager", Version: "v1.21.1", Namespace: "cert-manager",
			// The chart keeps its CRDs, so an uninstall loses nothing.
			Leaves:   "Issuers, certificates and their Secrets stay, but no certificate is renewed.",
			Setting:  func(a *cluster.Addons) *cluster.Addon { return &a.CertManager.Addon },
			chosen:   func(a *cluster.Addons) string { return a.CertManager.Version },
			values:   typed(certManagerValues),
			Reserved: reserve("an uninstall would then delete every issuer and certificate unannounced", "crds.keep"),
		},
		// These two run in kube-system, because a stored spec may have given members a namespace of either name.
		{
			Name: "reloader", Title: "Reloader", Summary: "Restarts annotated workloads when their ConfigMaps or Secrets change. It can read every Secret.",
			Repo: "https://stakater.github.io/stakater-charts", Chart: "reloader", Version: "2.2.16", Namespace: systemNamespace,
			Leaves:  "Workloads no longer restart when their ConfigMaps or Secrets change.",
			Setting: func(a *cluster.Addons) *cluster.Addon { return &a.Reloader },
			values:  typed(reloaderValues),
		},
		{
			Name: "headlamp", Title: "Headlamp", Summary: "A Kubernetes dashboard with no rights of its own, opened by port-forward.",
			Repo: "https://kubernetes-sigs.github.io/headlamp", Chart: "headlamp", Version: "0.45.0", Namespace: systemNamespace,
			Setting:  func(a *cluster.Addons) *cluster.Addon { return &a.Headlamp },
			values:   typed(headlampValues),
			Reserved: reserve("it acts with the token of whoever signs in, and has no rights of its own", "clusterRoleBinding"),
		},
	}
}
