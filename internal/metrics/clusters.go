package metrics

import (
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

var (
	clusterCount    = describe("clusters", "Clusters in each phase.", "phase")
	clusterInfo     = describe("cluster_info", "Always 1, labelled with what a cluster is.", "cluster", "team", "account", "provider", "version")
	clusterPhase    = describe("cluster_phase", "1 for the phase that a cluster is in, and 0 for the others.", "cluster", "phase")
	clusterPaused   = describe("cluster_paused", "1 while a cluster is paused.", "cluster")
	clusterWarnings = describe("cluster_warnings", "Warnings on a cluster's page.", "cluster")
	clusterSnapshot = describe("cluster_snapshot_timestamp_seconds", "When a cluster's newest usable etcd snapshot was taken.", "cluster")
	nodeCount       = describe("nodes", "A cluster's nodes in each phase.", "cluster", "role", "phase")

	phases = []cluster.Phase{cluster.Creating, cluster.Ready, cluster.Updating, cluster.Degraded, cluster.Blocked, cluster.Deleting}
)

func (s samples) clusters(v service.Vitals) {
	providers := providersOf(v)
	counts := map[cluster.Phase]float64{}
	for _, c := range v.Clusters {
		name := c.Name()
		counts[c.Status.Phase]++
		s.gauge(clusterInfo, 1, name, c.Spec.Team, c.Spec.Account, providers[c.Spec.Account], string(c.Target()))
		for _, phase := range phases {
			s.flag(clusterPhase, c.Status.Phase == phase, name, string(phase))
		}
		s.flag(clusterPaused, c.Paused, name)
		s.gauge(clusterWarnings, float64(len(c.Status.Warnings)), name)
		s.moment(clusterSnapshot, newestSnapshot(c), name)
		s.nodes(c)
	}
	for _, phase := range phases {
		s.gauge(clusterCount, counts[phase], string(phase))
	}
}

// nodes has a series for Ready even when no node is, so that an alert can see the 0.
func (s samples) nodes(c *cluster.Cluster) {
	type group struct {
		role  cluster.Role
		phase cluster.NodePhase
	}
	counts := map[group]float64{}
	for _, n := range c.Nodes {
		counts[group{n.Role, cluster.NodeReady}] += 0
		counts[group{n.Role, n.Phase}]++
	}
	for g, count := range counts {
		s.gauge(nodeCount, count, c.Name(), string(g.role), string(g.phase))
	}
}

func newestSnapshot(c *cluster.Cluster) (at time.Time) {
	for _, snapshot := range c.Snapshots {
		if snapshot.Usable() && snapshot.TakenAt.After(at) {
			at = snapshot.TakenAt
		}
	}
	return at
}
