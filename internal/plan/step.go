package plan

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// Step is one thing to do. Fields that its action does not need are zero.
type Step struct {
	Key
	// Node is the node that the step is about.
	Node     cluster.Node
	Resource cloud.Resource
	// Firewall is the one to apply to the resource.
	Firewall cloud.Resource
	// Network is the one that the resource belongs in.
	Network cloud.Resource
	// Balancer is what the resource is to be, less its type, and Route the one to add to it or delete.
	Balancer cloud.BalancerOrder
	Route    cloud.Route
	// Address is the one at which a machine joins the network.
	Address netip.Addr
	// HomelessSince has a drain wait for the pods made since then to find a node.
	HomelessSince time.Time
	// Timeout and Force are a drain's.
	Timeout  time.Duration
	Force    bool
	Snapshot cluster.Snapshot
	// Servers can take the snapshot, the best one first.
	Servers []cluster.Node
	// Join is the private address through which the node joins. It is invalid for a server that has no peer.
	Join netip.Addr
	// Peer is a running server's address in the cluster's own network, which has to carry full-size packets.
	Peer     netip.Addr
	Chart    addon.Chart
	Metadata cluster.Metadata
	// distribution is what the title calls k3s.
	distribution cluster.Distribution
	provider     cluster.ProviderName
}

// Key is the same each time that the same step is planned.
type Key struct {
	Action  Action
	Subject string
	// ID tells resources of one name apart, and versions of one step.
	ID string
}

// Title says what the step does.
func (s Step) Title() string {
	return strings.Replace(s.distribution.Reword(actions[s.Action].title), "*", s.Subject, 1)
}

// Deadline is how long the step may take, with its retries, before it is blocked.
func (s Step) Deadline() time.Duration {
	deadline := actions[s.Action].deadline + s.Timeout
	switch s.Action {
	case CreateMachine:
		deadline += s.provider.Can().ExtraOrderTime
	case Delete, AwaitGone:
		deadline += s.provider.Can().ExtraDeleteTime
	}
	if s.Node.OnWindows() && !s.InKube() {
		deadline += windowsPatience
	}
	if s.Action == Start && s.distribution == cluster.RKE2 {
		return max(deadline, lengthy) // Its first start pulls the images of the whole control plane.
	}
	return deadline
}

// Background reports whether the step is upkeep that no operation waits for.
func (k Key) Background() bool { return actions[k.Action].background }

// ChangesK3s reports whether the step works on the k3s that its node has, or on the system under it.
func (k Key) ChangesK3s() bool {
	return slices.Contains([]Action{Provide, RunBefore, RunAfter, Start, Join, Upgrade, Reboot, Restart, Reset, FetchSnapshot, StopServer, ResetEtcd, Revive}, k.Action)
}

// InKube reports whether the step needs the Kubernetes API.
func (k Key) InKube() bool { return actions[k.Action].inKube }

// Decided reports whether the observation was enough to judge the step. If it
// was not, the step's absence from a plan does not mean that it is done.
func (k Key) Decided(o *Observation) bool {
	if k.InKube() {
		return o.Kube.Known
	}
	return o.Cloud.Known
}

func (s Step) stage() string {
	switch stage := actions[s.Action].stage; {
	case s.Node.Role == cluster.RoleNAT:
		return stageNAT
	case departing(&s.Node) && (stage == stageByMark || s.Node.Discarded):
		return stageRemovals
	case stage == stageByMark && isServer(&s.Node):
		return stageServerRestarts
	case stage == stageByMark:
		return stageWorkerRestarts
	case s.Action == Delete || s.Action == Release || s.Action == AwaitGone:
		return deleteStage(s.Resource.Kind)
	case stage == stageByRole:
		return roleStage(s.Node.Role)
	default:
		return s.distribution.Reword(stage)
	}
}

func roleStage(role cluster.Role) string {
	if role == cluster.RoleControlPlane {
		return stageControlPlane
	}
	return stageWorkers
}

func step(action Action, subject string) Step {
	return Step{Key: Key{Action: action, Subject: subject}}
}

func (s situation) nodeStep(action Action, n *cluster.Node) Step {
	return Step{Key: Key{Action: action, Subject: s.ShortName(n.Name)}, Node: *n}
}

func (s Step) on(r cloud.Resource) Step {
	s.Resource = r
	return s
}
