package plan

import (
	"fmt"
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

func checkNetworkEdits(ps *cluster.Problems, now, next *cluster.Spec) {
	if had := now.Network.Subnets; had != next.Network.Subnets {
		before := "empty"
		if had.On() {
			before = cluster.All([]string{had.ControlPlane, had.Workers, had.Balancers})
		}
		ps.Addf("network.subnets", "This must stay %s: a running node cannot change its address.", before)
	}
	if had := now.Network.NAT.On(); had != next.Network.NAT.On() {
		ps.Addf("network.nat.enabled", "This must stay %t: a machine gains or loses its public addresses only while it is switched off. Make a new cluster for that.", had)
	}
}

// checkNATSuccessor keeps the only way into the network from being deleted for a machine that cannot be had.
func checkNATSuccessor(ps *cluster.Problems, c *cluster.Cluster, next *cluster.Spec, catalogue *cluster.Catalogue) {
	if !natOutdated(c, next) {
		return
	}
	for _, choice := range Choices(&cluster.Cluster{Spec: *next}, &cluster.Node{Pool: cluster.NATPool, Role: cluster.RoleNAT}, catalogue) {
		if inStock(catalogue, choice) {
			return
		}
	}
	ps.Addf("network.nat.serverTypes", "These are sold out, and the NAT machine goes before its successor is ordered. Add a type that is in stock.")
}

// networkLosses lists the addresses that an edit gives up, which people's DNS, kubeconfigs and allow-lists may hold.
func networkLosses(c *cluster.Cluster, next *cluster.Spec) []Change {
	var changes []Change
	lose := func(kind cloud.Kind, name, detail string) {
		changes = append(changes, Change{Action: ChangeDestroy, Resource: string(kind), Name: c.ShortName(name), Detail: detail, Destructive: true})
	}
	for _, b := range c.WantedBalancers() {
		switch {
		case len(b.Addresses()) == 0:
		case !wants(c.BalancersFor(next), b):
			lose(cloud.Balancer, b.Name, "with the API's address")
		case c.Spec.HasPublicBalancer() && !next.HasPublicBalancer():
			lose(cloud.Address, b.Name, "the API no longer answers at "+b.PublicIP.String())
		}
	}
	future := cluster.Cluster{ID: c.ID, Spec: *next, Home: c.Home}
	for _, b := range c.Ingress {
		if !slices.ContainsFunc(future.IngressEntries(), func(entry cluster.IngressEntry) bool { return entry.Name == b.Name }) {
			lose(cloud.Balancer, b.Name, "with the ingress's address "+b.PublicIP.String())
		}
	}
	if natOutdated(c, next) {
		lose(cloud.Machine, c.NAT.Name, "the NAT machine, with its public address; the nodes are cut off from the internet until its successor is up")
	}
	return changes
}

// balancersMove reports whether an edit of the API's balancers restarts a node: a server for its certificate, or a worker to point it elsewhere.
func balancersMove(c *cluster.Cluster, next *cluster.Spec, n *cluster.Node) bool {
	if !isServer(n) && !next.Distribution().JoinsByBalancer() {
		return false
	}
	now, after := c.WantedBalancers(), c.BalancersFor(next)
	if c.Spec.HasBalancer() != next.HasBalancer() {
		return true
	}
	comes := slices.ContainsFunc(after, func(b cluster.Balancer) bool { return !wants(now, b) && (isServer(n) || b.Location == n.Location) })
	current, usesOne := c.BalancerAt(n.Setup.Join)
	return comes || usesOne && (!wants(after, current) || c.Spec.BalancerPort() != next.BalancerPort())
}

func describeFront(front cloud.Front) string {
	if front.Private {
		return fmt.Sprintf("private, on port %d", front.Port)
	}
	return fmt.Sprintf("public, on port %d", front.Port)
}

func (f *forecaster) foreseeBalancers(current *cluster.Cluster) {
	for i, b := range f.WantedBalancers() {
		locations := BalancerLocations(&f.Spec, f.Spec.BalancerPlaces()[i], f.Catalogue)
		if len(locations) == 0 {
			continue
		}
		f.charge(balancerLine, locations[0].BalancerPrice, locations[0].BalancerPrice)
		if !wants(current.WantedBalancers(), b) {
			f.create(string(cloud.Balancer), f.ShortName(b.Name), locations[0].BalancerType+" in "+locations[0].Name)
		}
	}
	if current.Spec.HasBalancer() && f.Spec.HasBalancer() && current.Spec.BalancerPort() != f.Spec.BalancerPort() {
		f.warn("The API's port changes. Personal kubeconfigs keep working; direct ones have to be downloaded again.")
	}
	if f.Spec.HasBalancer() && !f.Spec.HasPublicBalancer() && cluster.Open(f.Spec.Network.Allow.API) {
		f.warn("The load balancer is private, but network.allow.api leaves the API open to everyone on the servers' own addresses.")
	}
}

// foreseeIngress goes by the first server's likely location until there is one.
func (f *forecaster) foreseeIngress(current *cluster.Cluster) {
	if servers := f.Members(cluster.ControlPool); f.Home == "" && len(servers) > 0 {
		f.Home = servers[0].Location
	}
	before := cluster.Cluster{ID: current.ID, Spec: current.Spec, Home: f.Home}
	for _, entry := range f.IngressEntries() {
		location, _ := f.Catalogue.Location(entry.Location)
		f.charge(ingressLine, location.BalancerPrice, location.BalancerPrice)
		if !slices.Contains(before.IngressEntries(), entry) {
			f.create(string(cloud.Balancer), f.ShortName(entry.Name), location.BalancerType+" in "+location.Name)
		}
	}
}

func (f *forecaster) foreseeNAT() {
	if !f.Spec.Network.NAT.On() {
		return
	}
	nat := f.NAT
	if nat == nil || !ordered(*nat) || natOutdated(f.Cluster, &f.Spec) {
		nat = newNAT(f.Cluster, f.Prefix()+"-"+cluster.NATPool, f.Catalogue)
		f.order(f.Spec.NATGroup(), nat, natLine)
	} else {
		f.charge(natLine(nat.ServerType), f.priceOf(nat), f.priceOf(nat))
	}
	location, _ := f.Catalogue.Location(nat.Location)
	f.charge(addressLine, location.IPv4, location.IPv4)
}
