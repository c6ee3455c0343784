package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

// life runs a cluster through edits, requests, failures and blindness.
type life struct {
	*world
	t *rapid.T
	// expendable holds the nodes that a preview or a request named, or that failed.
	expendable map[string]bool
	// confirmed holds the local volumes whose loss a person accepted.
	confirmed map[string]bool
	keys      func(*rapid.T) string
}

// takesOutOfService is what must never be planned on an unknown observation, for a node that is not begun on.
var takesOutOfService = []plan.Action{plan.RemoveMember, plan.Upgrade, plan.Reboot, plan.Restart}

func (l *life) oneIn(n int, what string) bool { return rapid.IntRange(1, n).Draw(l.t, what) == n }

func drawKeys(t *rapid.T) string {
	choice := func(what string, of ...string) string { return rapid.SampledFrom(of).Draw(t, what) }
	group := func(counts ...string) string {
		return fmt.Sprintf("count: %s, serverTypes: %s, locations: %s, settings: {%s}", choice("count", counts...),
			choice("type", "cx23", "cx23", "cx33"), choice("locations", "[fsn1, nbg1]", "[fsn1, nbg1]", "hel1"), choice("settings", "", "", "debug: true"))
	}
	return fmt.Sprintf("controlPlane: {%s}\npools: [{name: %s, %s}]\nupgrades: {concurrency: %s}\nbackups: {storage: vault}\naddons: {cert-manager: {enabled: %s}}",
		group("3", "1", "5", "7"), choice("pool", "web", "web", "batch"), group("2", "0", "1", "4"), choice("concurrency", "1", "2"), choice("cert-manager", "false", "true"))
}

func (l *life) commit(next cluster.Spec) {
	if len(plan.CheckEdit(l.Cluster, &next))+len(plan.CheckHosts(l.Cluster, &next, l.catalogue, l.Target())) > 0 {
		return
	}
	for _, change := range plan.Destruction(l.Cluster, &next) {
		if l.Node(change.Name) == nil {
			change.Name = l.Prefix() + "-" + change.Name
		}
		l.consent(change.Name, change.Volumes)
	}
	plan.Commit(l.Cluster, next, nil, l.now())
}

func (l *life) consent(node string, volumes []string) {
	l.expendable[node] = true
	for _, volume := range volumes {
		l.confirmed[volume] = true
	}
}

func (l *life) replace(n cluster.Node) {
	if plan.AskToReplace(l.Cluster, n.Name, n.LocalVolumes, l.now()) == nil {
		l.consent(n.Name, n.LocalVolumes)
	} else {
		l.nameAnother(n)
	}
}

// happen lets a person ask for something, or something break. Refusals are part of life.
func (l *life) happen() {
	// Trouble is most telling where work is under way.
	events := rapid.SampledFrom([]string{
		"edit", "edit", "edit", "upgrade", "replace", "reboot", "drain", "renew", "withdraw", "pause", "restore", "volume", "hang", "break", "lose",
		"replace volume", "edit volume", "renew hang", "edit break", "upgrade lose",
	}).Draw(l.t, "event")
	for event := range strings.FieldsSeq(events) {
		nodes := slices.DeleteFunc(slices.Clone(l.Nodes), func(n cluster.Node) bool { return n.Departure == nil && n.Visit == nil })
		if len(nodes) == 0 || l.oneIn(3, "anywhere") {
			nodes = l.Nodes
		}
		if len(nodes) > 0 {
			l.befall(rapid.SampledFrom(nodes).Draw(l.t, "node"), event)
		}
	}
}

func (l *life) befall(n cluster.Node, event string) {
	if event == "break" {
		l.halt(certManager)
	}
	switch h := l.hosts[n.Name]; {
	case event == "edit":
		l.commit(clustertest.Spec(l.t, l.keys(l.t)))
	case event == "upgrade":
		_ = l.upgrade(rapid.SampledFrom([]cluster.Version{"v1.36.5+k3s1", "v1.36.6+k3s1", "v1.38.1+k3s1"}).Draw(l.t, "target"))
	case event == "replace":
		l.replace(n)
	case event == "reboot":
		_ = plan.AskToReboot(l.Cluster, n.Name, l.now())
	case event == "drain":
		_ = plan.AskToDrain(l.Cluster, n.Name, l.now())
	case event == "renew":
		_ = plan.AskToRenew(l.Cluster, l.now())
	case event == "withdraw":
		_, _ = plan.Withdraw(l.Cluster, n.Name), plan.WithdrawRestore(l.Cluster)
	case event == "pause":
		l.Paused = !l.Paused
	case event == "restore":
		l.restore(l.oneIn(2, "from a snapshot"))
	case event == "lose" && n.Host != "":
		l.forget(n)
	case event == "lose":
		l.expendable[n.Name] = true
		l.lose(n)
	case h == nil:
	case event == "volume" && h.up && !h.drained && n.Reached(cluster.Joined):
		l.kube.LocalVolumes = append(slices.Clone(l.kube.LocalVolumes), cluster.LocalVolume{Node: n.Name, Name: fmt.Sprint("data/", len(l.kube.LocalVolumes))})
	case event != "volume":
		l.expendable[n.Name], h.hung, h.broken = true, true, h.broken || event == "break"
		l.fail(n.Name)
	}
}

// restore does what the recovery guide leads to, and reports whether there was anything to restore from.
func (l *life) restore(fromSnapshot bool) bool {
	var asked cluster.Restore
	for _, n := range l.Servers() {
		if h := l.hosts[n.Name]; n.MachineID != "" && !l.reachable(&n) {
			asked.Abandoned = append(asked.Abandoned, n.Name)
		} else if h != nil && h.member && !fromSnapshot {
			asked.Seed = n.Name
		}
	}
	for _, snapshot := range l.Snapshots {
		if snapshot.Usable() && asked.Seed == "" && (snapshot.Stored() || !slices.Contains(asked.Abandoned, snapshot.Node)) {
			asked.Snapshot = snapshot
		}
	}
	if plan.AskToRestore(l.Cluster, asked, l.now()) != nil {
		return false
	}
	for _, name := range asked.Abandoned {
		l.expendable[name] = true
		for _, volume := range l.kube.LocalVolumes {
			l.confirmed[volume.Name] = l.confirmed[volume.Name] || volume.Node == name
		}
	}
	return true
}

// takeSafely takes a step, whole or by half, and checks what it did to the world.
func (l *life) takeSafely(step plan.Step, half bool) {
	members, _ := l.etcd()
	hadQuorum, h := l.quorum(), l.hosts[step.Node.Name]
	var before host
	if h != nil {
		before = *h
	}
	switch visit := step.Action == plan.Upgrade || step.Action == plan.Reboot || step.Action == plan.Restart; {
	case step.Action == plan.Start:
		require.True(l.t, step.Join.IsValid() || members == 0 && !l.Founded, "%s initialises a second cluster", step.Node.Name)
		if half {
			l.configure(step)
			return
		}
	case (step.Action == plan.Delete || step.Action == plan.Release) && step.Resource.Kind == cloud.Machine && h != nil:
		l.requireExpendable(step.Node, h)
	case step.Action == plan.RemoveAddon:
		l.requireUninstallable(step.Subject)
	case step.Action == plan.Upgrade && h.listens():
		require.True(l.t, h.server || h.drained || len(l.Nodes) == 1 || step.Node.Visit.Begun(), "%s is upgraded without a drain", step.Node.Name)
		fallthrough
	case visit:
		if half {
			l.beginVisit(step)
		}
	}
	if !half {
		l.take(step)
	}
	restartsAlone := members == 1 && step.Node.Visit != nil
	require.False(l.t, hadQuorum && !l.quorum() && !restartsAlone && !l.Restore.Underway(), "%s loses the quorum", step.Title())
	if h != nil && h.release != before.release {
		l.requireSkewHolds(h, before.release)
	}
}

func (l *life) requireExpendable(n cluster.Node, h *host) {
	require.False(l.t, h.member, "%s is deleted as a member of etcd", n.Name)
	require.True(l.t, l.expendable[n.Name], "%s is deleted unasked", n.Name)
	require.True(l.t, h.drained || !h.up || !n.Reached(cluster.Joined), "%s is deleted without a drain", n.Name)
	for _, volume := range l.kube.LocalVolumes {
		require.True(l.t, volume.Node != n.Name || l.confirmed[volume.Name], "%s is lost with %s, unconfirmed", volume.Name, n.Name)
	}
}

func (l *life) requireSkewHolds(changed *host, was cluster.Version) {
	require.Positive(l.t, changed.release.Compare(was), "a downgrade")
	require.LessOrEqual(l.t, changed.release.Minor(), was.Minor()+1, "a minor is skipped")
	for name, h := range l.hosts {
		require.False(l.t, !changed.server && h.member && h.up && h.release.Compare(changed.release) < 0, "a kubelet leads the API server on %s", name)
	}
}

func (l *life) turn(faulty bool) []plan.Step {
	l.elapsed += time.Minute
	l.cloudDown, l.kubeDown = faulty && l.oneIn(8, "cloud unknown"), faulty && l.oneIn(8, "Kubernetes unknown")
	if l.tidyNodes(); faulty && len(l.autoscaler.groups) > 0 {
		l.autoscale(rapid.IntRange(-1, 1).Draw(l.t, "the autoscaler's move"))
	} else {
		l.autoscale(0)
	}
	steps := l.passNotingLatecomers()
	if len(steps) > 0 {
		l.t.Logf("%q", titles(steps))
	}
	for _, step := range steps {
		require.False(l.t, l.cloudDown && slices.Contains(changesTheCloud, step.Action), "%s, on an unknown listing", step.Title())
		require.False(l.t, (l.cloudDown || l.kubeDown) && slices.Contains(takesOutOfService, step.Action) && !step.Node.Visit.Begun(), "%s, unseen", step.Title())
		if !faulty || !l.oneIn(6, "fails") {
			l.takeSafely(step, faulty && l.oneIn(4, "stops half-way"))
		}
	}
	if !faulty || l.oneIn(2, "a minute passes") {
		l.age()
	}
	return steps
}

// attend is a person who acts only on what k3yard tells them: a warning, or a step that cannot
// succeed and so ends in a block. It is false if the cluster is lost for good.
func (l *life) attend(steps []plan.Step) bool {
	warned := func(topic cluster.Topic) bool {
		return slices.ContainsFunc(l.Status.Warnings, func(w cluster.Warning) bool { return w.Topic == topic })
	}
	lost := warned(cluster.AboutRecovery)
	l.attendToHosts(steps)
	for _, step := range steps {
		switch n := l.Node(step.Node.Name); {
		case step.Action == plan.ReportSeedLost || step.Action == plan.AwaitKubernetes && !l.quorum() && !l.restarting():
			lost = true
		case step.Action == plan.ReportAddonFailed:
			plan.Resume(l.Cluster, l.now())
		case n == nil || step.Background() || step.Action == plan.Release || step.Action == plan.Claim:
		case step.Action == plan.AskConsent:
			l.consent(n.Name, n.LocalVolumes)
			require.NoError(l.t, plan.ConfirmVolumes(l.Cluster, n.Name, n.LocalVolumes))
		case l.hosts[n.Name] == nil || l.hosts[n.Name].listens() || step.Action == plan.Reset:
		case l.Restore.Underway():
			lost = true
		case step.Action != plan.AwaitNode || n.Ailment == nil:
			if n.Visit != nil && step.Action != plan.AwaitNode {
				n.Visit.Failed = true
			}
			l.replace(*n)
		}
	}
	for _, n := range slices.Clone(l.Nodes) {
		if warned(cluster.AboutRepair) && n.Ailment != nil && n.Departure == nil {
			l.replace(n)
		}
	}
	return !lost || l.restore(false)
}

func (l *life) restarting() bool {
	return slices.ContainsFunc(l.Servers(), func(n cluster.Node) bool { return n.Visit.Begun() && l.reachable(&n) })
}

// live returns the cluster once it is as its spec says, or nil if it was lost for good.
func live(t *rapid.T, keys func(*rapid.T) string) *life {
	l := &life{t: t, world: newWorld(t, keys(t)), keys: keys, expendable: map[string]bool{}, confirmed: map[string]bool{}}
	if l.oneIn(4, "begins while it is built") {
		l.runUntil(plan.Start)
	} else {
		l.settle()
	}
	for range rapid.IntRange(1, 20).Draw(t, "events") {
		l.happen()
		for range rapid.IntRange(0, 10).Draw(t, "turns") {
			l.turn(true)
		}
	}
	t.Log("the faults stop")
	plan.Resume(l.Cluster, l.now())
	for turns := 0; ; turns++ {
		steps := l.turn(false)
		if len(steps) == 0 && l.Status.Phase == cluster.Ready {
			break
		}
		if !l.attend(steps) {
			require.False(t, slices.ContainsFunc(l.Snapshots, cluster.Snapshot.Stored), "a stored snapshot could not be restored")
			return nil
		}
		require.Less(t, turns, 400, "no end: %s, %q\n%s", l.Status.Message, titles(steps), l.dump())
	}
	l.requireAsSpecified()
	return l
}

func TestRunningIsSafeAndConvergesOnceFaultsStop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { live(t, drawKeys) })
}

func (l *life) requireAsSpecified() {
	members, up := l.etcd()
	require.Equal(l.t, []int{l.Spec.ControlPlane.Size(), members}, []int{members, up}, "members of etcd, and those that are up")
	count := l.Spec.NodeCount()
	for _, group := range l.Spec.AutoscaledGroups() {
		count += len(l.Members(group.Name))
	}
	require.LessOrEqual(l.t, count, l.Spec.MostNodes())
	require.Len(l.t, l.resources.OfKind(cloud.Machine), count)
	require.Len(l.t, l.kube.Nodes, count)
	require.Len(l.t, l.resources.OfKind(cloud.Balancer), len(l.Spec.BalancerPlaces()))
	require.Empty(l.t, l.Route)
	l.requireAddonsAsSpecified()
	for _, n := range l.Nodes {
		group, _ := l.Spec.Group(n.Pool)
		require.True(l.t, l.hosts[n.Name].up && !l.seen(n.Name).Held, n.Name)
		require.Equal(l.t, l.Version, l.hosts[n.Name].release, n.Name)
		require.Equal(l.t, l.Spec.SettingsOf(group).Digest(), n.Setup.Settings, n.Name)
		if n.Host == "" {
			require.Contains(l.t, group.ServerTypes, n.ServerType, n.Name)
			require.Contains(l.t, group.Locations, n.Location, n.Name)
		}
	}
}

func (l *life) dump() (text string) {
	for _, n := range l.Nodes {
		text += fmt.Sprintf("%s %s %s %s discarded=%t departure=%+v visit=%+v ailment=%+v host=%+v\n",
			l.ShortName(n.Name), n.Milestone, n.Phase, n.Release, n.Discarded, n.Departure, n.Visit, n.Ailment, l.hosts[n.Name])
	}
	return text + fmt.Sprintf("version=%s route=%s restore=%+v warnings=%v", l.Version, l.Route, l.Restore, l.Status.Warnings)
}
