package addon

import (
	"net/netip"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Autoscaling is what the autoscaler makes machines from.
type Autoscaling struct {
	// FirewallID is empty for private nodes, which can have none.
	FirewallID, SSHKeyID string
	// Private machines get no public address.
	Private bool
	// Subnet is invalid if the workers have no range of their own.
	Subnet netip.Prefix
	Groups []NodeGroup
}

// NodeGroup is one autoscaled pool.
type NodeGroup struct {
	// Name is unique in the project, and Pool only in the cluster.
	Name, Pool string
	Min, Max   int
	cluster.Choice
	Image string
	// Labels and Taints are those of its nodes, which the autoscaler has to know while there is none.
	Labels map[string]string
	Taints []cluster.Taint
	// ServerLabels go onto its machines in the cloud.
	ServerLabels map[string]string
	// Join is the address through which they join.
	Join netip.Addr
	// Revision changes whenever UserData would. UserData holds the agent token, and is filled in only to apply the chart.
	Revision, UserData string
}
