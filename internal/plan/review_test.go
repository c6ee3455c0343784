package plan_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

func (w *world) backUp() *cluster.Cluster {
	encoded, err := json.Marshal(w.Cluster)
	require.NoError(w.t, err)
	backup := new(cluster.Cluster)
	require.NoError(w.t, json.Unmarshal(encoded, backup))
	backup.Unreviewed = true
	return backup
}

// sight has every machine answer with a trusted key, which for one that the backup lacks is not its first.
func (w *world) sight(backup *cluster.Cluster) plan.Sighting {
	sighting := plan.Sighting{Observation: *w.observe(), Knocks: map[string]plan.Knock{}}
	for _, machine := range w.resources.OfKind(cloud.Machine) {
		knock := plan.Knock{Trusted: "own key of " + machine.Name}
		if n := backup.Node(machine.Name); n != nil && n.Reached(cluster.Secured) && len(n.HostKeys) > 0 {
			knock.Trusted = n.HostKeys[0]
		}
		sighting.Knocks[machine.Name] = knock
	}
	for name, h := range w.hosts {
		if h.member && sighting.Kube.Known {
			sighting.Members = append(sighting.Members, name)
		}
	}
	return sighting
}

func (w *world) machineIDs() (ids []string) {
	for _, machine := range w.resources.OfKind(cloud.Machine) {
		ids = append(ids, machine.ID)
	}
	return ids
}

func (w *world) natMachines() int {
	if w.NAT == nil {
		return 0
	}
	return 1
}

func kindsOf(review plan.Review) (kinds []plan.DifferenceKind) {
	for _, difference := range review.Differences {
		kinds = append(kinds, difference.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func TestAnUnreviewedRecordIsNeitherChangedNorActedOn(t *testing.T) {
	w := ready(t, "pools: [{name: web, count: 2}]")
	w.edit("pools: [{name: web, count: 1}]")
	w.Nodes[0].KeysDigest, w.kube.Grantees = "outdated", []string{"someone"}
	w.Cluster = w.backUp()
	before := w.backUp()

	assert.Empty(t, w.pass())
	assert.Equal(t, []any{cluster.Blocked, plan.HeldMessage}, []any{w.Status.Phase, w.Status.Message})
	before.Status = w.Status
	for i := range before.Nodes {
		before.Nodes[i].Phase = cluster.NodeUnknown
	}
	assert.Equal(t, before, w.Cluster)
}

func TestWhatARestoredRecordComesTo(t *testing.T) {
	type kinds = []plan.DifferenceKind
	const three, web2 = "controlPlane: {count: 3}\n", "pools: [{name: web, count: 2}]\n"
	editTo := func(keys string) func(*world) {
		return func(w *world) {
			w.edit(keys)
			w.settle()
		}
	}
	replaceServer := func(w *world) { require.NoError(w.t, plan.AskToReplace(w.Cluster, w.Servers()[0].Name, nil, w.now())) }
	settle := func(w *world) { w.settle() }
	for name, c := range map[string]struct {
		keys string
		// before happens ahead of the backup, and since after it.
		before, since func(*world)
		blur          func(*plan.Sighting)
		outcome       plan.Outcome
		kinds         kinds
	}{
		"nothing has happened": {outcome: plan.Matches},
		"a pool has grown":     {since: editTo(three + "pools: [{name: web, count: 4}]"), outcome: plan.Differs, kinds: kinds{plan.MachineAdded, plan.SizeChanged}},
		"a pool has shrunk":    {since: editTo(three + "pools: [{name: web, count: 1}]"), outcome: plan.Differs, kinds: kinds{plan.MachineGone, plan.SizeChanged}},
		"the control plane has grown": {
			since: editTo("controlPlane: {count: 5}\n" + web2), outcome: plan.Differs, kinds: kinds{plan.MachineAdded, plan.SizeChanged},
		},
		"a server has been replaced": {
			since: func(w *world) { replaceServer(w); w.settle() }, outcome: plan.Differs, kinds: kinds{plan.MachineAdded, plan.MachineGone},
		},
		"a replacement was asked for, and has ended": {before: replaceServer, since: settle, outcome: plan.Differs, kinds: kinds{plan.MachineAdded, plan.MachineGone}},
		"a removal was taken back": {
			before: func(w *world) { w.edit(three + "pools: [{name: web, count: 1}]") }, since: editTo(three + web2),
			outcome: plan.Differs, kinds: kinds{plan.StaleMark, plan.SizeChanged},
		},
		"a deletion was asked for": {before: func(w *world) { w.askToDelete(cluster.DeleteVolumes) }, outcome: plan.Differs, kinds: kinds{plan.StaleMark}},
		"a snapshot was being restored": {
			before: func(w *world) {
				w.Restore, w.Nodes[1].Rejoining, w.Nodes[1].Milestone = &cluster.Restore{}, true, cluster.Installed
			},
			outcome: plan.Differs, kinds: kinds{plan.StaleMark},
		},
		"an upgrade was asked for": {before: func(w *world) { require.NoError(w.t, w.upgrade("v1.36.6+k3s1")) }, outcome: plan.Differs, kinds: kinds{plan.StaleMark}},
		"it has been upgraded": {
			since:   func(w *world) { require.NoError(w.t, w.upgrade("v1.36.6+k3s1")); w.settle() },
			outcome: plan.Differs, kinds: kinds{plan.VersionChanged},
		},
		"its expiry has passed": {
			keys: three + web2 + "expiresAfter: 1d", before: func(w *world) { w.ExpireAt(now.Add(-time.Hour)) }, outcome: plan.NeedsPause, kinds: kinds{plan.Lifetime},
		},
		"a pool has been added": {
			since: editTo(three + "pools: [{name: web, count: 2}, {name: db, count: 1}]"), outcome: plan.NeedsPause, kinds: kinds{plan.MachineAdded},
		},
		"an add-on has been switched on": {since: editTo(three + web2 + "addons: {cert-manager: {enabled: true}}"), outcome: plan.NeedsPause, kinds: kinds{plan.PendingWork}},
		"the firewall has been narrowed": {since: editTo(three + web2 + "network: {allow: {ssh: [192.0.2.0/24]}}"), outcome: plan.NeedsPause, kinds: kinds{plan.PendingWork}},
		"a server is lost and still in etcd": {
			since: func(w *world) { w.lose(w.Servers()[0]) }, outcome: plan.NeedsPause, kinds: kinds{plan.MachineGone},
		},
		"a worker is broken": {since: func(w *world) { w.fail(w.Members("web")[0].Name) }, outcome: plan.NeedsPause, kinds: kinds{plan.NodeUnready}},
		"nobody vouches for a new machine": {
			since: editTo(three + "pools: [{name: web, count: 3}]"),
			blur: func(s *plan.Sighting) {
				for name, knock := range s.Knocks {
					if strings.HasPrefix(knock.Trusted, "own key") {
						s.Knocks[name] = plan.Knock{Presented: knock.Trusted}
					}
				}
			},
			outcome: plan.NeedsPause, kinds: kinds{plan.MachineAdded},
		},
		"Kubernetes is out of reach": {since: func(w *world) { w.kubeDown = true }, outcome: plan.NeedsPause, kinds: kinds{plan.KubernetesUnknown}},
		"a successor may have joined unseen": {
			before: func(w *world) { replaceServer(w); w.runUntil(plan.Install) }, since: func(w *world) { w.settle(); w.kubeDown = true },
			outcome: plan.Held, kinds: kinds{plan.KubernetesUnknown},
		},
		"the cloud cannot be listed": {since: func(w *world) { w.cloudDown = true }, outcome: plan.Held, kinds: kinds{plan.CloudUnknown}},
		"it has been deleted": {
			since: func(w *world) { w.askToDelete(cluster.KeepVolumes); w.settle() }, outcome: plan.Held, kinds: kinds{plan.ClusterGone},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.keys == "" {
				c.keys = three + web2
			}
			w := ready(t, c.keys)
			if c.before != nil {
				c.before(w)
			}
			backup := w.backUp()
			if c.since != nil {
				c.since(w)
			}
			sighting := w.sight(backup)
			if c.blur != nil {
				c.blur(&sighting)
			}
			review := plan.Assess(backup, sighting)
			require.Equal(t, c.outcome, review.Outcome, "%+v", review.Differences)
			assert.ElementsMatch(t, c.kinds, kindsOf(review), "%+v", review.Differences)
			switch c.outcome {
			case plan.Held:
				assert.Nil(t, review.Record)
			case plan.NeedsPause:
				assert.Equal(t, cluster.ExpiryWait, review.Record.NextExpiryStep(w.now(), now))
			default:
				w.resumeWithoutHarm(review.Record)
			}
		})
	}
}

// resumeWithoutHarm runs the planner on a reviewed record, long enough for repair to show.
func (w *world) resumeWithoutHarm(record *cluster.Cluster) {
	machines, running := w.machineIDs(), slices.Clone(w.kube.Nodes)
	w.Cluster = record
	w.settle()
	w.wait(time.Hour)
	w.settle()
	assert.Equal(w.t, machines, w.machineIDs())
	assert.Equal(w.t, running, w.kube.Nodes)
	assert.Len(w.t, w.Nodes, len(machines)-w.natMachines())
	assert.Equal(w.t, cluster.Ready, w.Status.Phase, w.Status.Message)
	assert.Empty(w.t, plan.Destruction(w.Cluster, &w.Spec), "the next edit must cost no machine")
}

func TestABackupFromAnyMomentOfACreationNeverInitialisesAgain(t *testing.T) {
	for name, keys := range map[string]string{"public": "", "behind NAT": behindNAT("cx23")} {
		t.Run(name, func(t *testing.T) {
			resumeEachMomentOfACreation(t, "controlPlane: {count: 3}\npools: [{name: web, count: 2}]\n"+keys)
		})
	}
}

func resumeEachMomentOfACreation(t *testing.T, keys string) {
	w := newWorld(t, keys)
	var backups []*cluster.Cluster
	for steps := w.pass(); len(steps) > 0; steps = w.pass() {
		require.Less(t, len(backups), 200, "the plans do not end: %q", titles(steps))
		backups = append(backups, w.backUp())
		if !w.Founded {
			assert.Equal(t, plan.Held, plan.Assess(w.backUp(), w.sight(w.backUp())).Outcome)
		}
		for _, step := range steps {
			w.take(step)
		}
	}
	require.False(t, backups[0].Founded)
	for _, backup := range backups {
		review := plan.Assess(backup, w.sight(backup))
		require.Contains(t, []plan.Outcome{plan.Matches, plan.Differs}, review.Outcome, "%+v", review.Differences)
		assert.Equal(t, !backup.Founded, slices.Contains(kindsOf(review), plan.Founding))
		w.resumeWithoutHarm(review.Record)
	}
}

func TestAMachineThatTheRecordLacksIsKeptAndReported(t *testing.T) {
	w := ready(t, "pools: [{name: web, count: 1}]")
	backup := w.backUp()
	w.edit("pools: [{name: web, count: 1}, {name: db, count: 1}]")
	w.settle()
	machines, stranger := w.machineIDs(), w.Members("db")[0]

	w.Cluster = plan.Assess(backup, w.sight(backup)).Record
	w.settle()
	assert.Equal(t, machines, w.machineIDs())
	assert.NotNil(t, w.seen(stranger.Name))
	require.Len(t, w.warnings(cluster.AboutStrangers), 1)
	assert.Contains(t, w.warnings(cluster.AboutStrangers)[0], w.ShortName(stranger.Name))
	assert.True(t, plan.StrangerAt(w.Cluster, w.listing(), stranger))
	assert.False(t, plan.StrangerAt(w.Cluster, w.listing(), w.Nodes[0]))
}

func TestAutoscaledMachinesBeyondTheBackupsMostAreAdopted(t *testing.T) {
	w := ready(t, "pools: [{name: web, count: 1}, {name: batch, autoscale: {min: 1, max: 1}}]")
	backup := w.backUp()
	w.edit("pools: [{name: web, count: 1}, {name: batch, autoscale: {min: 1, max: 3}}]")
	w.settle()
	w.autoscale(1)
	w.autoscale(1)
	w.settle()
	require.Len(t, w.Members("batch"), 3)

	review := plan.Assess(backup, w.sight(backup))
	require.Equal(t, plan.Differs, review.Outcome, "%+v", review.Differences)
	w.resumeWithoutHarm(review.Record)
}
