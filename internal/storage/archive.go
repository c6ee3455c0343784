package storage

import (
	"fmt"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Archive is what outlives a cluster that had snapshots in S3. Its secrets are kept apart.
type Archive struct {
	// ID is the deleted cluster's.
	ID      string          `json:"id"`
	Spec    cluster.Spec    `json:"spec"`
	Release cluster.Version `json:"release"`
	// Nodes are all the names that the cluster's nodes ever had. A snapshot may know any of them.
	Nodes     []string           `json:"nodes"`
	Snapshots []cluster.Snapshot `json:"snapshots"`
	DeletedBy string             `json:"deletedBy"`
	DeletedAt time.Time          `json:"deletedAt"`
}

// Outliving lists the snapshots that stay when a cluster is deleted.
func Outliving(c *cluster.Cluster) []cluster.Snapshot {
	var kept []cluster.Snapshot
	for _, snapshot := range c.Snapshots {
		if snapshot.Stored() {
			snapshot.Node, snapshot.Failure, snapshot.FailedAt = "", "", time.Time{}
			kept = append(kept, snapshot)
		}
	}
	return kept
}

// NewArchive returns nil for a cluster that has nothing in S3.
func NewArchive(c *cluster.Cluster, farewell *cluster.Farewell) *Archive {
	a := &Archive{
		ID: c.ID, Spec: c.Spec, Release: c.Version, Nodes: slices.Clone(c.RetiredNames), Snapshots: Outliving(c),
		DeletedBy: farewell.DeletedBy, DeletedAt: farewell.DeletedAt,
	}
	if len(a.Snapshots) == 0 {
		return nil
	}
	for _, node := range c.Nodes {
		a.Nodes = append(a.Nodes, node.Name)
	}
	return a
}

// SuggestedSpec is the cluster's last spec, held to its last release: a channel may have moved on by years.
// It takes nothing from today's template, and has no SSH keys, since their owners may have left.
func (a *Archive) SuggestedSpec() cluster.Spec {
	spec := a.Spec.Explicit()
	spec.SSHKeys = []string{}
	if spec.Kubernetes.Version != fmt.Sprintf("v1.%d", a.Release.Minor()) {
		spec.Kubernetes.Version = string(a.Release)
	}
	return spec
}
