package api

import (
	"net/netip"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/service"
)

// Cluster is a cluster's spec and how it stands.
type Cluster struct {
	ID         string       `json:"id" doc:"The value of the k3yard-cluster label on its cloud resources"`
	Spec       cluster.Spec `json:"spec"`
	Generation int64        `json:"generation" doc:"Rises with each change of the spec"`
	CreatedAt  time.Time    `json:"createdAt"`
	CreatedBy  string       `json:"createdBy"`
	Expires    time.Time    `json:"expires,omitzero" doc:"When it is deleted, unless it is extended or paused"`
	Status     Status       `json:"status"`
}

// Status is what k3yard has observed of a cluster.
type Status struct {
	Phase              cluster.Phase   `json:"phase" enum:"Creating,Ready,Updating,Degraded,Blocked,Deleting"`
	Message            string          `json:"message"`
	ObservedGeneration int64           `json:"observedGeneration"`
	Paused             bool            `json:"paused"`
	Percent            int             `json:"percent" doc:"The progress of the present or last operation"`
	Version            string          `json:"version"`
	Endpoint           string          `json:"endpoint,omitempty" doc:"The URL of the Kubernetes API"`
	Cost               Cost            `json:"cost" doc:"What exists now"`
	Notes              []string        `json:"notes,omitempty"`
	Blocks             []cluster.Block `json:"blocks,omitempty"`
	Nodes              []Node          `json:"nodes" nullable:"false"`
}

// Node is one machine.
type Node struct {
	Name       string            `json:"name"`
	Pool       string            `json:"pool"`
	Role       cluster.Role      `json:"role" enum:"control-plane,worker"`
	Phase      cluster.NodePhase `json:"phase"`
	Version    string            `json:"version"`
	ServerType string            `json:"serverType"`
	Location   string            `json:"location"`
	PublicIP   string            `json:"publicIP"`
	PrivateIP  string            `json:"privateIP"`
}

// Cost is in net list prices, as decimal strings.
type Cost struct {
	Currency   string `json:"currency"`
	Monthly    string `json:"monthly"`
	MonthlyMax string `json:"monthlyMax,omitempty" doc:"If each machine still to be ordered gets its dearest choice"`
}

// DryRun is what applying a spec would do.
type DryRun struct {
	Changes  []plan.Change `json:"changes" nullable:"false"`
	Cost     Cost          `json:"cost"`
	Warnings []string      `json:"warnings" nullable:"false"`
	Spec     cluster.Spec  `json:"spec" doc:"With every default filled in"`

	NeedsApproval bool `json:"needsApproval" doc:"The spec is over a limit of its team. The warnings say by how much"`
}

func toCluster(c service.ClusterInfo) Cluster {
	status := Status{
		Phase: c.Status.Phase, Message: c.Status.Message, ObservedGeneration: c.Status.ObservedGeneration,
		Paused: c.Paused, Percent: c.Status.Operation.Percent, Version: string(c.Version),
		Cost:  Cost{Currency: c.Status.Billing.Currency, Monthly: c.Status.Billing.Total.Monthly.StringFixed(2)},
		Notes: c.Status.Notes, Blocks: c.Status.Blocks, Nodes: []Node{},
	}
	if endpoint := c.Endpoint(); endpoint.IsValid() {
		status.Endpoint = "https://" + endpoint.String()
	}
	for _, n := range c.Nodes {
		status.Nodes = append(status.Nodes, Node{
			Name: n.Name, Pool: n.Pool, Role: n.Role, Phase: n.Phase, Version: n.Version,
			ServerType: n.ServerType, Location: n.Location, PublicIP: addressText(n.PublicIP), PrivateIP: addressText(n.PrivateIP),
		})
	}
	return Cluster{ID: c.ID, Spec: c.Spec, Generation: c.Generation, CreatedAt: c.CreatedAt, CreatedBy: c.CreatedBy, Expires: c.Expires(), Status: status}
}

func addressText(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}
	return address.String()
}

func toDryRun(p service.Preview) DryRun {
	estimate := p.Estimate
	return DryRun{
		Changes: append([]plan.Change{}, p.Changes...), Warnings: append(append([]string{}, p.Allowance.Overruns...), p.Warnings...),
		Spec: p.Spec, NeedsApproval: len(p.Allowance.Overruns) > 0,
		Cost: Cost{Currency: estimate.Bill.Currency, Monthly: estimate.Bill.Total.Monthly.StringFixed(2), MonthlyMax: estimate.MonthlyMax.StringFixed(2)},
	}
}
