package service

import (
	"context"
	"fmt"

	"github.com/k3yard/k3yard/internal/cluster"
)

// forgetter is a provider that can give up a lent machine without cleaning it.
type forgetter interface {
	Forget(machineID string) error
}

// forgetHost ends the cluster's hold on a host. The engine then finds the machine gone, and does the rest.
func (s *Service) forgetHost(ctx context.Context, actor Actor, c *cluster.Cluster, request NodeRequest) error {
	if err := request.mark(c); err != nil {
		return err
	}
	project, err := s.engine.Project(c.Spec.Account)
	if err != nil {
		return err
	}
	provider, ok := project.Provider().(forgetter)
	if !ok {
		return fmt.Errorf("the provider of %s cannot forget a host", c.Spec.Account)
	}
	if err := provider.Forget(c.Node(request.Node).MachineID); err != nil {
		return err
	}
	_, _ = project.Recount(ctx) // The engine's next listing shows it anyway.
	return s.announce(actor, c, request.deed(), &c.Spec)
}

// uncleanHosts lists the hosts that a deleted cluster forgot, for as long as nobody has cleaned them.
func (s *Service) uncleanHosts(farewell *cluster.Farewell) ([]cluster.Leftover, error) {
	hosts, err := s.store.Hosts(farewell.Account)
	var left []cluster.Leftover
	for _, h := range hosts {
		if h.Unclean != nil && h.Unclean.ClusterID == farewell.ID {
			left = append(left, cluster.Leftover{Resource: "host", Name: h.Name, Reason: h.Unclean.Distribution.Reword("It was forgotten. k3s and its local volumes stay where they were until an admin cleans it.")})
		}
	}
	return left, err
}

func (f *forecast) tellOfForgetting() {
	n := f.node
	f.say("k3yard stops trying to reach host %s, and the cluster gives it up without uninstalling k3s.", n.Host)
	if f.Deletion == nil {
		f.say("The removal of the node goes on without it.")
	}
	f.say("The host is marked as not cleaned. No cluster can take it until an admin has cleaned it, or it has been installed anew.")
	if n.HasRun() {
		f.warn("k3s stays on the host, with the cluster's tokens and certificates, and runs again when the host does. Keep it off the network until it can be cleaned.")
	}
	if len(n.LocalVolumes) > 0 {
		f.warn("The data of %s stays on its disk, out of the cluster's reach. Cleaning the host deletes it, unless the cluster was to keep its volumes.", cluster.All(n.LocalVolumes))
	}
}

func (f *forecast) tellOfHostReplacement() (evicts bool) {
	n := f.node
	_, named := f.Spec.GroupNaming(n.Host)
	switch {
	case n.Gone && named:
		f.say("The node is removed. The spec names host %s, so it joins again once it is clean and has passed its checks.", n.Host)
		return false
	case f.marked.Discarded && named:
		f.say("Host %s is released at once. The spec names it, so it is then checked and installed again.", n.Host)
		return false
	case f.marked.Discarded:
		f.say("Host %s is released at once, and a free host of the account takes its place.", n.Host)
		return false
	case named:
		f.tellOfDrain()
		if n.Role == cluster.RoleControlPlane {
			f.say("It leaves etcd, after a snapshot.")
		}
		f.say("Host %s is released first: k3s is uninstalled, with its local volumes. The spec names it, so it is then checked and installed again.", n.Host)
		f.tellOfSoleCopies()
		return true
	}
	f.say("A free host of the account joins in its place.")
	f.tellOfDrain()
	if n.Role == cluster.RoleControlPlane {
		f.say("The control plane changes one member at a time, after a snapshot.")
		f.warn("%s", newServerAddress(&f.Spec))
	}
	if !n.Gone {
		f.say("Host %s is released: k3s is uninstalled, with its local volumes. The host keeps running, and can join another cluster.", n.Host)
	}
	f.tellOfSoleCopies()
	return true
}

// newServerAddress says what people have to do once another machine has taken a server's place, where there is no balancer.
func newServerAddress(spec *cluster.Spec) string {
	if own := spec.Network.APIAddress; own != "" {
		return "See that " + own + " leads to the new server."
	}
	return "The API gets a new address, so direct kubeconfigs have to be downloaded again."
}
