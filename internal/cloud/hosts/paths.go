package hosts

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/hosts/checks"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
)

const (
	// probeTimeout outlasts the loss of three packets in a row.
	probeTimeout = 10 * time.Second
	// peerTimeout bounds the wait for a peer's turn and its sign-in.
	peerTimeout = 30 * time.Second
	// mostPeersShown bounds the paths in the report of a host that a cluster has.
	mostPeersShown = 10
)

// probe opens a connection from a host, and closes it.
func probe(ctx context.Context, from *remote.Conn, address string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := from.Dial(ctx, address)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

// requirePaths stores nothing: a path that fails is no more this host's fault than its peer's.
func (p *Provider) requirePaths(ctx context.Context, conn *remote.Conn, h *inventory.Host, lease *inventory.Lease, order cloud.MachineOrder) error {
	peers, err := p.peerHosts(order.Peers)
	if err != nil {
		return err
	}
	if err := addressClash(h.Name, lease, peers); err != nil {
		return err
	}
	report := inventory.Report{Findings: p.paths(ctx, conn, h, peers, order)}
	if err := ctx.Err(); err != nil {
		return err
	}
	if failures := report.Failures(); len(failures) > 0 {
		return stuck(h.Name, failures)
	}
	return nil
}

// pathsInCluster only warns of a path that fails, so that the host does not count as unfit.
func (p *Provider) pathsInCluster(ctx context.Context, v *visit) ([]inventory.Finding, error) {
	c, err := p.clusterOf(v.host.Lease)
	if c == nil || v.host.NodeIn(c) == nil {
		return nil, err
	}
	order := cloud.MachineOrder{Role: v.host.NodeIn(c).Role, Ranges: c.Spec.NodeFamilies(), Distribution: c.Spec.Distribution()}
	for _, role := range []cluster.Role{cluster.RoleControlPlane, cluster.RoleWorker} {
		for _, n := range c.Nodes {
			if n.Role == role && n.Host != v.host.Name && !n.Gone && len(order.Peers) < mostPeersShown {
				order.Peers = append(order.Peers, cloud.Peer{Host: n.Host, Role: n.Role})
			}
		}
	}
	peers, err := p.peerHosts(order.Peers)
	if err != nil {
		return nil, err
	}
	findings := p.paths(ctx, v.conn, v.host, peers, order)
	for i := range findings {
		if findings[i].Verdict == inventory.Failed {
			findings[i].Verdict = inventory.Warned
		}
	}
	return findings, nil
}

// clusterOf is nil for a lease that has outlasted its cluster.
func (p *Provider) clusterOf(lease *inventory.Lease) (*cluster.Cluster, error) {
	clusters, err := p.store.Clusters()
	if i := slices.IndexFunc(clusters, func(c *cluster.Cluster) bool { return c != nil && c.ID == lease.ClusterID }); i >= 0 {
		return clusters[i], nil
	}
	return nil, err
}

func (p *Provider) peerHosts(peers []cloud.Peer) ([]*inventory.Host, error) {
	all, err := p.store.Hosts(p.account)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(h *inventory.Host) bool { return roleAmong(peers, h) == "" }), nil
}

func roleAmong(peers []cloud.Peer, h *inventory.Host) cluster.Role {
	if i := slices.IndexFunc(peers, func(peer cloud.Peer) bool { return peer.Host == h.Name }); i >= 0 {
		return peers[i].Role
	}
	return ""
}

// paths tries the way to and from each peer, all at once.
func (p *Provider) paths(ctx context.Context, conn *remote.Conn, h *inventory.Host, peers []*inventory.Host, order cloud.MachineOrder) []inventory.Finding {
	end := func(h *inventory.Host, role cluster.Role) checks.End {
		ipv4, ipv6 := nodeAddresses(h)
		if len(order.Ranges) > 0 && order.Ranges[0].Addr().Is6() {
			return checks.End{Host: h.Name, Role: role, Address: ipv6, Distribution: order.Distribution}
		}
		return checks.End{Host: h.Name, Role: role, Address: ipv4, Distribution: order.Distribution}
	}
	findings := make([]inventory.Finding, len(peers))
	var trying sync.WaitGroup
	for i, peer := range peers {
		trying.Go(func() {
			own, other := end(h, order.Role), end(peer, roleAmong(order.Peers, peer))
			there, err := p.signInToPeer(ctx, peer, other.Address)
			if err != nil {
				findings[i] = checks.PathNotTried(other)
				return
			}
			defer there.Close()
			findings[i] = checks.Path(other, tryPorts(ctx, map[checks.End]*remote.Conn{own: conn, other: there}, checks.Probes(own, other)))
		})
	}
	trying.Wait()
	return findings
}

// signInToPeer needs no sudo, since nothing is run there.
func (p *Provider) signInToPeer(ctx context.Context, peer *inventory.Host, address netip.Addr) (*remote.Conn, error) {
	if peer.HostKey == "" || !address.IsValid() {
		return nil, errors.New("the peer has not passed its checks")
	}
	target, err := p.target(peer)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	done, err := p.doors.pass(ctx, target)
	if err != nil {
		return nil, err
	}
	defer done()
	return remote.SignIn(ctx, p.route, target)
}

func tryPorts(ctx context.Context, conns map[checks.End]*remote.Conn, probes []checks.Probe) []checks.Probe {
	var trying sync.WaitGroup
	for i, one := range probes {
		trying.Go(func() {
			probes[i].Err = probe(ctx, conns[one.From], netip.AddrPortFrom(one.To.Address, one.Port).String())
		})
	}
	trying.Wait()
	return probes
}
