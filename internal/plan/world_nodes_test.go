package plan_test

import (
	"errors"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

// host is the truth about a machine that has been told to run k3s, whatever the record or its Node say.
type host struct {
	server, member, up bool
	// hung ends with a reset, and broken never.
	hung, broken, gone bool
	drained            bool
	release            cluster.Version
	boots              int
}

func (h *host) listens() bool { return !h.hung && !h.broken && !h.gone }

var errNoQuorum = errors.New("no quorum")

func (w *world) etcd() (members, up int) {
	for _, h := range w.hosts {
		if h.member {
			members++
		}
		if h.member && h.up {
			up++
		}
	}
	return members, up
}

func (w *world) quorum() bool {
	members, up := w.etcd()
	return up > members/2
}

// seen returns a Node object. Changes to one that does not exist are lost.
func (w *world) seen(name string) *cluster.KubeNode {
	w.kube.Nodes = slices.Clone(w.kube.Nodes)
	if i := slices.IndexFunc(w.kube.Nodes, func(k cluster.KubeNode) bool { return k.Name == name }); i >= 0 {
		return &w.kube.Nodes[i]
	}
	return &cluster.KubeNode{}
}

func (w *world) fail(name string) {
	if h := w.hosts[name]; h != nil {
		h.up, w.seen(name).Ready = false, false
	}
}

func (w *world) comeUp(name string) {
	h := w.hosts[name]
	if w.seen(name).Name == "" {
		w.kube.Nodes = append(w.kube.Nodes, cluster.KubeNode{Name: name})
	}
	seen := w.seen(name)
	h.up, seen.Ready, seen.Voter, seen.Version, seen.BootID = true, true, h.member, string(h.release), strconv.Itoa(h.boots)
}

// reachable reports whether a step can do anything on its node.
func (w *world) reachable(n *cluster.Node) bool {
	_, exists := w.resources.Find(cloud.Ref{Kind: cloud.Machine, ID: n.MachineID})
	return exists && (w.hosts[n.Name] == nil || w.hosts[n.Name].listens())
}

// configure is the first half of a start. It fails as the record's own check does.
func (w *world) configure(step plan.Step) bool {
	n := w.Node(step.Node.Name)
	if n == nil || !w.reachable(n) || !w.MayStart(n) {
		return false
	}
	if w.hosts[n.Name] == nil {
		w.hosts[n.Name] = &host{server: n.Role == cluster.RoleControlPlane}
	}
	n.Milestone, n.Setup, w.hosts[n.Name].release = cluster.Configured, plan.SetupFor(w.Cluster, n, step.Join), n.Release
	return true
}

func (w *world) start(step plan.Step) {
	if !w.configure(step) {
		return
	}
	n, h := w.Node(step.Node.Name), w.hosts[step.Node.Name]
	// etcd admits nobody while a member is down.
	if members, up := w.etcd(); w.Founded && (!w.quorum() || h.server && up < members) {
		return
	}
	h.member = h.server
	w.comeUp(n.Name)
	n.Milestone, n.Rejoining, w.Founded = cluster.Started, false, true
}

// beginVisit is the first half of a restart. k3s is down, and its Node still shows Ready.
func (w *world) beginVisit(step plan.Step) bool {
	n, h := w.Node(step.Node.Name), w.hosts[step.Node.Name]
	if !h.listens() || n.Visit == nil || !n.Visit.Begun() && !w.MayStart(n) {
		return false
	}
	if !n.Visit.Begun() {
		n.Visit.Stage, n.Visit.BootID = cluster.Working, strconv.Itoa(h.boots)
	}
	h.up = false
	return true
}

func (w *world) visit(step plan.Step) {
	if !w.beginVisit(step) {
		return
	}
	n, h := w.Node(step.Node.Name), w.hosts[step.Node.Name]
	if h.release, h.drained = n.Visit.Release, false; n.Visit.Reboot {
		h.boots++
		n.Checkup.RebootRequired = false
	}
	w.comeUp(n.Name)
	n.Checkup.CertificatesExpire = w.now().AddDate(1, 0, 0)
	plan.Restarted(n, h.release, plan.SetupFor(w.Cluster, n, step.Join), w.now())
}

func (w *world) takeUpkeep(step plan.Step) {
	n, h := w.Node(step.Node.Name), w.hosts[step.Node.Name]
	switch step.Action {
	case plan.ConfirmLost:
		n.Gone = !slices.ContainsFunc(w.resources, func(r cloud.Resource) bool { return r.ID == n.MachineID })
		if n.Ailment != nil {
			n.Ailment.Sought = true
		}
	case plan.Reset:
		n.Ailment.ResetAt, h.hung = w.now(), false
		if h.boots++; h.listens() && (h.member || !h.server) {
			w.comeUp(n.Name)
		}
	case plan.Cordon, plan.Uncordon:
		seen := w.seen(n.Name)
		seen.Cordoned, seen.Held = step.Action == plan.Cordon, step.Action == plan.Cordon
	case plan.Drain:
		seen := w.seen(n.Name)
		seen.Cordoned, seen.Held, h.drained = true, n.Visit == nil || !n.Visit.DrainOnly, true
		plan.Drained(n)
	case plan.RemoveMember:
		h.member, n.Discarded = false, true
		w.fail(n.Name)
	case plan.Upgrade, plan.Reboot, plan.Restart:
		w.visit(step)
	case plan.CheckUp:
		n.Checkup.At = w.now()
	case plan.SeekPatch:
		plan.TakePatch(w.Cluster, channels, w.now())
	case plan.Safeguard, plan.TakeSnapshot:
		snapshot := w.Snapshot(step.Snapshot.ID)
		snapshot.TakenAt, snapshot.Node, snapshot.File = w.now(), step.Servers[0].Name, plan.SnapshotName(*snapshot)
		w.saved[snapshot.ID] = cluster.KubeState{Nodes: slices.Clone(w.kube.Nodes), Charts: w.kube.Charts}
	case plan.StoreSnapshot:
		w.Snapshot(step.Snapshot.ID).Key = plan.SnapshotKey(w.Cluster, step.Snapshot)
	case plan.DeleteSnapshot:
		w.Snapshots = slices.DeleteFunc(w.Snapshots, func(s cluster.Snapshot) bool { return s.ID == step.Snapshot.ID })
	case plan.FetchSnapshot, plan.StopServer, plan.ResetEtcd, plan.Revive:
		if n != nil && w.reachable(n) {
			w.takeRestore(step, n)
		}
	}
}

func (w *world) takeRestore(step plan.Step, n *cluster.Node) {
	switch step.Action {
	case plan.FetchSnapshot:
		plan.Fetched(w.Cluster)
	case plan.StopServer:
		w.fail(n.Name)
		w.Restore.Stopped = append(w.Restore.Stopped, n.Name)
	case plan.ResetEtcd:
		for name, h := range w.hosts {
			require.False(w.t, h.server && h.up && !slices.Contains(w.Restore.Abandoned, name) && !w.Node(name).Discarded, "%s runs during a reset", name)
			h.member, h.up = false, h.up && !h.server
		}
		w.hosts[n.Name] = &host{server: true, member: true, release: n.Release}
		if step.Snapshot.ID != "" {
			w.kube.Nodes, w.kube.Charts = w.saved[step.Snapshot.ID].Nodes, w.saved[step.Snapshot.ID].Charts
		}
		n.Advance(cluster.Configured)
		w.Restore.Stage = cluster.Reviving
	default:
		w.comeUp(n.Name)
		n.Setup = plan.SetupFor(w.Cluster, n, step.Join)
		plan.Revived(w.Cluster)
	}
}

// age lets the Nodes of machines that are down turn NotReady, as they do after a restore too.
func (w *world) age() {
	for _, seen := range w.kube.Nodes {
		if h := w.hosts[seen.Name]; h == nil || !h.up {
			w.seen(seen.Name).Ready = false
		}
	}
}

var channels = []cluster.Channel{
	{Name: "stable", Latest: "v1.37.2+k3s1"}, {Name: "v1.38", Latest: "v1.38.1+k3s1"}, {Name: "v1.37", Latest: "v1.37.2+k3s1"}, {Name: "v1.36", Latest: "v1.36.6+k3s1"},
}

func (w *world) upgrade(target cluster.Version) error {
	route, err := plan.Route(w.Cluster, target, channels)
	if err == nil {
		plan.Commit(w.Cluster, w.Spec, route, w.now())
	}
	return err
}
