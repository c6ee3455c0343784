package cluster

import "strings"

const (
	serverSuffix   = "-rancher"
	workloadSuffix = "-workload"
	// rancherMemoryGB is enough for a trial. Rancher's makers ask for twice that in production.
	rancherMemoryGB = 8
)

// QuickStart is the preset of two clusters: a Rancher server, and a workload cluster with a Windows worker that is registered in it.
type QuickStart struct {
	Name     string `json:"name" doc:"The clusters are NAME-rancher and NAME-workload"`
	Team     string `json:"team,omitempty" doc:"By default, default"`
	Account  string `json:"account" doc:"One whose provider runs Windows"`
	Location string `json:"location,omitempty" doc:"By default the account's first that has machines in stock"`
}

// Tidy gives it its usual spelling, and its team.
func (q QuickStart) Tidy() QuickStart {
	named := new(Spec{Name: q.Name, Team: q.Team, Account: q.Account}).WithDefaults()
	return QuickStart{Name: named.Name, Team: named.Team, Account: named.Account, Location: keyword(q.Location)}
}

// Validate leaves the rest to the checks of the two specs.
func (q QuickStart) Validate(can Capabilities) Problems {
	var ps Problems
	if most := maxNameLength - len(workloadSuffix); CheckName(&ps, "name", q.Name) && len(q.Name) > most {
		ps.Addf("name", "The name has %d characters; the most is %d.", len(q.Name), most)
	}
	if !can.Windows {
		var titles []string
		for _, other := range providers {
			if other.Windows {
				titles = append(titles, other.Title)
			}
		}
		ps.Addf("account", "The quick start has a Windows worker, so it needs an account on %s.", Either(titles))
	}
	return ps
}

// Specs puts both clusters into one location.
func (q QuickStart) Specs(provider ProviderName, catalogue *Catalogue) (server, workload Spec) {
	base := Spec{Team: q.Team, Account: q.Account, Provider: provider.InSpec(), Pools: []Pool{}}
	base.ControlPlane.Count, base.ControlPlane.Dedicated = new(1), new(false)
	base.ControlPlane.Locations = strings.Fields(q.Location)
	placed := base.WithDefaults()
	placed.FillFrom(catalogue)
	base.ControlPlane.Locations = placed.ControlPlane.Locations
	// Rancher's agent and Fleet's need room beside RKE2 too.
	base.ControlPlane.ServerTypes = catalogue.defaultTypes(base.ControlPlane.Locations, rancherMemoryGB)

	server, workload = base.Clone(), base.Clone()
	server.Name, server.Ingress.Controller = q.Name+serverSuffix, Traefik
	server.Addons.CertManager.Enabled, server.Addons.Rancher.Enabled = new(true), new(true)

	workload.Name, workload.Rancher.Cluster = q.Name+workloadSuffix, server.Name
	workload.Kubernetes.Distribution, workload.Network.CNI.Plugin = RKE2, Calico
	workload.Pools = []Pool{{Name: string(Windows), Machines: Machines{OS: Windows, Count: new(1)}}}
	return server, workload
}
