package cluster

import (
	"net/netip"
	"slices"
	"time"
)

// Cause is why a node leaves.
type Cause string

// The causes. All but Surplus get a successor.
const (
	// Surplus: an edit asks for fewer nodes.
	Surplus Cause = "surplus"
	// Outdated: an edit no longer allows the node's type, location or image.
	Outdated Cause = "outdated"
	// Asked: a person asked for another machine.
	Asked Cause = "asked"
	// Broken: repair gave up on the machine.
	Broken Cause = "broken"
	// Abandoned: a restore goes on without the server.
	Abandoned Cause = "abandoned"
)

// DepartureStage is how far a node's removal has come.
type DepartureStage string

// The stages, in order. After the last, the node is Discarded.
const (
	// Queued: the node still counts as one of its pool.
	Queued DepartureStage = "queued"
	// Yielding: it no longer counts, and waits for newcomers to join.
	Yielding DepartureStage = "yielding"
	// Draining: it is cordoned and its pods are evicted.
	Draining DepartureStage = "draining"
	// Parting: it is empty, and leaves etcd if it is a server. There is no way back.
	Parting DepartureStage = "parting"
)

// Departure marks a node that has run k3s and is to go. Nothing else lets k3yard delete such a machine.
type Departure struct {
	Cause Cause          `json:"cause"`
	Stage DepartureStage `json:"stage"`
	// Volumes are the local volumes whose loss a person has confirmed.
	Volumes []string `json:"volumes,omitempty"`
	// Force deletes the pods that cannot be evicted.
	Force bool `json:"force,omitempty"`
}

// VisitStage is how far the work on a node that stays has come.
type VisitStage string

// The stages, in order.
const (
	// Booked: a person asked for it, and it is not the node's turn yet.
	Booked VisitStage = "booked"
	// Emptying: the node is cordoned and drained. Nothing on the machine has changed.
	Emptying VisitStage = "emptying"
	// Cleared: the work may begin, once etcd can spare a server.
	Cleared VisitStage = "cleared"
	// Working: k3s may be stopped or changed, so the visit has to be finished.
	Working VisitStage = "working"
	// Checking: the node has to show itself healthy.
	Checking VisitStage = "checking"
)

// Visit is work on a node that stays. It also brings the node to the wanted release and settings.
type Visit struct {
	Stage VisitStage `json:"stage"`
	// Release is the one that the node is brought to.
	Release Version `json:"release,omitempty"`
	// DrainOnly changes nothing on the machine, and leaves the node cordoned.
	DrainOnly bool `json:"drainOnly,omitempty"`
	Reboot    bool `json:"reboot,omitempty"`
	// InWindow marks a reboot that nobody asked for. It is given up when the window closes.
	InWindow bool `json:"inWindow,omitempty"`
	// Rotate replaces the certificates whatever their age.
	Rotate bool `json:"rotate,omitempty"`
	// Drained says that the node is kept cordoned until the visit ends.
	Drained bool `json:"drained,omitempty"`
	// BootID is the boot that a reboot has to end.
	BootID string `json:"bootID,omitempty"`
	Force  bool   `json:"force,omitempty"`
	// Failed holds back every further visit until this one has ended.
	Failed bool `json:"failed,omitempty"`
}

// Begun reports whether the machine may have been changed.
func (v *Visit) Begun() bool { return v != nil && (v.Stage == Working || v.Stage == Checking) }

// Setup is the part of a node's configuration that can change while it lives.
type Setup struct {
	// Settings is the digest of its extra settings.
	Settings string `json:"settings,omitempty"`
	// Balancers are the addresses of those that a server's certificate names.
	Balancers AddressList `json:"balancers,omitempty"`
	// Registries is the digest of its mirrors and their passwords' revisions.
	Registries string `json:"registries,omitempty"`
	// Address is a host's, or a public one that can change, and APIName the user's own for the API. A server's certificate names both.
	Address string `json:"address,omitempty"`
	APIName string `json:"apiName,omitempty"`
	// Join is the address through which a worker finds the cluster.
	Join netip.Addr `json:"join,omitzero"`
	// JoinPort is zero for k3s's own.
	JoinPort int `json:"joinPort,omitempty"`
}

// Checkup is what the machine itself last said.
type Checkup struct {
	// At is when it was last asked, whether or not it answered.
	At     time.Time `json:"at,omitzero"`
	BootID string    `json:"bootID,omitempty"`
	// CertificatesExpire is when the first of k3s's certificates there does.
	CertificatesExpire time.Time `json:"certificatesExpire,omitzero"`
	RebootRequired     bool      `json:"rebootRequired,omitempty"`
	// SeenFrom is k3yard's own address, as the machine sees it.
	SeenFrom netip.Addr `json:"seenFrom,omitzero"`
	// Refusal says why the machine answered and did not let k3yard in.
	Refusal string `json:"refusal,omitempty"`
}

// Ailment is the history of a node that was Ready and is not.
type Ailment struct {
	// Since is when k3yard saw it so. It is zero while k3yard cannot see, and then starts again.
	Since time.Time `json:"since,omitzero"`
	// Sought says that the cloud has been asked whether the machine still exists.
	Sought bool `json:"sought,omitempty"`
	// Asked says that a person wants the reboot.
	Asked bool `json:"asked,omitempty"`
	// Reset says that a reboot has been decided on, and ResetAt when that was done.
	Reset   bool      `json:"reset,omitempty"`
	ResetAt time.Time `json:"resetAt,omitzero"`
}

// Leaving reports whether the node no longer counts as one of its pool.
func (n *Node) Leaving() bool {
	return n.Discarded || n.Departure != nil && n.Departure.Stage != Queued
}

// HasRun reports whether k3s may have run on the machine, which may then hold data.
func (n *Node) HasRun() bool { return n.Reached(Configured) || n.Rejoining || n.Autoscaled }

// UnconfirmedVolumes lists the local volumes whose loss nobody has agreed to.
func (n *Node) UnconfirmedVolumes() []string {
	return slices.DeleteFunc(slices.Clone(n.LocalVolumes), func(name string) bool {
		return n.Departure != nil && slices.Contains(n.Departure.Volumes, name)
	})
}
