package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/store"
)

// hostsTopic is no cluster's name, since it has a space.
const hostsTopic = "hosts changed"

// HostInfo is a host without its secret, and without what the actor may not know of its cluster.
type HostInfo struct {
	*inventory.Host
	// Cluster has the host, has forgotten it, or is about to take it. It is empty for another team's, as is Node.
	Cluster, Node string
	// Reserved says that a cluster names the host or has picked it, and does not have it yet.
	Reserved bool
	// Checking says that a check is due or under way.
	Checking bool
}

// Hosts lists an account's hosts by name, for those who can build in it.
func (s *Service) Hosts(_ context.Context, actor Actor, account string) ([]HostInfo, error) {
	if err := s.readHosts(actor, account); err != nil {
		return nil, err
	}
	// Read before the hosts, so that none looks idle with the outcome of its check still missing.
	busy := s.checks.busy(account)
	hosts, hostsErr := s.store.Hosts(account)
	clusters, clustersErr := s.store.Clusters()
	if err := errors.Join(hostsErr, clustersErr); err != nil {
		return nil, err
	}
	clusters = builtIn(account, clusters)
	infos := make([]HostInfo, len(hosts))
	for i, h := range hosts {
		infos[i] = describeHost(actor, h, clusters)
		infos[i].Checking = busy[h.Name]
	}
	return infos, nil
}

// Host finds one host.
func (s *Service) Host(ctx context.Context, actor Actor, account, name string) (HostInfo, error) {
	hosts, err := s.Hosts(ctx, actor, account)
	if err != nil {
		return HostInfo{}, err
	}
	i := slices.IndexFunc(hosts, func(h HostInfo) bool { return h.Name == name })
	if i < 0 {
		return HostInfo{}, missing(store.ErrNotFound, "host", name)
	}
	return hosts[i], nil
}

func describeHost(actor Actor, h *inventory.Host, clusters []*cluster.Cluster) HostInfo {
	info := HostInfo{Host: h}
	lease := cmp.Or(h.Lease, h.Unclean)
	if lease == nil {
		lease = &inventory.Lease{ClusterID: h.Holder(clusters)}
		info.Reserved = lease.ClusterID != ""
	}
	i := slices.IndexFunc(clusters, func(c *cluster.Cluster) bool { return c.ID == lease.ClusterID })
	switch {
	case i >= 0 && rightsOver(actor, clusters[i]).Role.Valid():
		info.Cluster, info.Node = clusters[i].Name(), lease.Node
	case actor.Admin:
		info.Node = lease.Node
	case h.Lease != nil || h.Unclean != nil:
		info.Lease, info.Unclean = anonymous(h.Lease), anonymous(h.Unclean)
		info.Report.Findings = nil // They name the node and its peers.
	}
	return info
}

func anonymous(lease *inventory.Lease) *inventory.Lease {
	if lease == nil {
		return nil
	}
	return &inventory.Lease{Since: lease.Since, Detached: lease.Detached}
}

// readHosts lets pass those who can build in an account that has hosts.
func (s *Service) readHosts(actor Actor, name string) error {
	if err := requireSignedIn(actor); err != nil {
		return err
	}
	switch account, err := s.store.Account(name); {
	case err != nil:
		return missing(err, "cloud account", name)
	case !mayUse(actor, account):
		return missing(store.ErrNotFound, "cloud account", name)
	case !account.Provider.Can().Inventory:
		return refuse(NotFound, "%s is a %s account, which lists no hosts.", name, account.Provider.Can().Title)
	}
	return nil
}

// manageHosts lets pass an admin. The host is empty for a deed that is about no single one.
func (s *Service) manageHosts(actor Actor, action audit.Action, account, host string) error {
	if err := s.requireAdmin(actor, action, hostTarget(account, host)); err != nil {
		return err
	}
	return s.readHosts(actor, account)
}

func (s *Service) managedHost(ctx context.Context, actor Actor, action audit.Action, account, name string) (HostInfo, error) {
	if err := s.manageHosts(actor, action, account, name); err != nil {
		return HostInfo{}, err
	}
	return s.Host(ctx, actor, account, name)
}

func hostTarget(account, host string) string { return strings.TrimSuffix(account+"/"+host, "/") }

// hostsChanged tells open pages, and the clusters that may be waiting for a host.
func (s *Service) hostsChanged(ctx context.Context, account string) {
	if project, err := s.engine.Project(account); err == nil {
		_, _ = project.Recount(ctx) // A failure is in the listing, where each cluster finds it.
	}
	s.broker.Publish(hostsTopic)
}
