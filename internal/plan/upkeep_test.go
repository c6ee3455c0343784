package plan_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

// story settles the world, and returns the plans cut down to the steps that begin with one of the verbs.
func (w *world) story(verbs ...string) []string {
	var story []string
	for _, titles := range w.settle() {
		told := slices.DeleteFunc(titles, func(title string) bool {
			return !slices.ContainsFunc(verbs, func(verb string) bool { return strings.HasPrefix(title, verb) })
		})
		if len(told) > 0 {
			story = append(story, strings.Join(told, " + "))
		}
	}
	return story
}

// wait lets the engine see how things stand, and then time pass.
func (w *world) wait(length time.Duration) {
	w.settle()
	w.pass()
	w.elapsed += length
}

func (w *world) named(short string) *cluster.Node { return w.Node(w.Prefix() + "-" + short) }

func (w *world) warnings(topic cluster.Topic) (texts []string) {
	for _, warning := range w.Status.Warnings {
		if warning.Topic == topic {
			texts = append(texts, warning.Text)
		}
	}
	return texts
}

func TestTheControlPlaneShrinksOneMemberAtATimeAfterASnapshot(t *testing.T) {
	w := ready(t, threeAndOne)
	w.edit("pools: [{name: web}]\ncontrolPlane: {locations: [fsn1, nbg1, hel1]}")
	story := w.story("Taking snapshot safety", "Removing control-2 from etcd", "Removing control-3 from etcd", "Deleting server", "Deleting load")
	assert.Equal(t, []string{
		"Taking snapshot safety-2", "Removing control-2 from etcd", "Deleting server control-2", "Removing control-3 from etcd",
		"Deleting load balancer api + Deleting server control-3",
	}, story)
	assert.Equal(t, w.Nodes[0].PrivateIP, w.named("web-4").Setup.Join)
}

func TestALoneServerIsReplacedByAddingFirst(t *testing.T) {
	w := ready(t, "pools: [{name: web}]")
	w.edit("pools: [{name: web}]\ncontrolPlane: {serverTypes: cx33}")
	assert.Equal(t, []string{
		"Taking snapshot safety-2", "Starting k3s on control-3", "Restarting k3s on web-2", "Draining control-1", "Removing control-1 from etcd",
		"Deleting server control-1", "Removing control-1 from Kubernetes",
	}, w.story("Taking snapshot safety", "Starting", "Draining", "Removing", "Deleting server", "Restarting"))
}

func TestADeadServerLeavesEtcdBeforeItsSuccessorJoins(t *testing.T) {
	w := ready(t, threeAndOne)
	w.lose(w.Nodes[0])
	w.wait(time.Minute)
	assert.Equal(t, []string{"Taking snapshot safety-3", "Removing control-1 from etcd", "Starting k3s on control-5"},
		w.story("Taking snapshot safety", "Starting", "Removing control-1 from etcd"))
	assert.Equal(t, cluster.Ready, w.Status.Phase)
}

func TestAnUpgradeGoesThroughEachMinorWithServersFirst(t *testing.T) {
	w := ready(t, "pools: [{name: web, count: 3}]\nupgrades: {concurrency: 2}")
	require.NoError(t, w.upgrade("v1.38.1+k3s1"))
	hop := []string{"Upgrading control-1", "Draining web-2 + Draining web-3", "Upgrading web-2 + Upgrading web-3", "Draining web-4", "Upgrading web-4"}
	assert.Equal(t, slices.Concat([]string{"Taking snapshot safety-2"}, hop, []string{"Taking snapshot safety-3"}, hop),
		w.story("Taking snapshot safety", "Draining", "Upgrading"))
	assert.ErrorContains(t, w.upgrade("v1.37.2+k3s1"), "cannot be downgraded")
}

func TestAnUpgradeStopsAtTheFirstFailureAndCanBeTakenBack(t *testing.T) {
	w := ready(t, threeAndOne)
	require.NoError(t, w.upgrade("v1.36.6+k3s1"))
	w.runUntil(plan.Upgrade)
	w.beginVisit(w.pass()[0])
	require.ErrorContains(t, w.upgrade(clustertest.Version), "cannot be downgraded", "it may be coming up")
	w.Nodes[0].Visit.Failed = true
	require.NoError(t, w.upgrade(clustertest.Version))
	assert.Equal(t, []string{"Restarting k3s on control-1"}, w.story("Upgrading", "Restarting"))
	assert.Equal(t, clustertest.Version, w.Version)
}

func TestRoutes(t *testing.T) {
	old := []cluster.Channel{{Name: "v1.33", Latest: "v1.33.9+k3s1"}, {Name: "v1.34", Latest: "v1.34.4+k3s1"}}
	for _, c := range []struct {
		from, to cluster.Version
		channels []cluster.Channel
		want     []cluster.Version
		refusal  string
	}{
		{from: "v1.36.5+k3s1", to: "v1.36.5+k3s2", want: []cluster.Version{"v1.36.5+k3s2"}},
		{from: "v1.36.5+k3s2", to: "v1.36.5+k3s1", refusal: "downgraded"},
		{from: "v1.36.5+k3s1", to: "v1.36.5-rc1+k3s1", refusal: "downgraded"},
		{from: "v1.36.9+k3s1", to: "v1.36.10+k3s1", want: []cluster.Version{"v1.36.10+k3s1"}},
		{from: "v1.33.7+k3s1", to: "v1.35.0+k3s1", channels: old, want: []cluster.Version{"v1.33.9+k3s1", "v1.34.4+k3s1", "v1.35.0+k3s1"}},
		{from: "v1.33.7+k3s3", to: "v1.34.1+k3s1", channels: old, want: []cluster.Version{"v1.34.1+k3s1"}},
		{from: "v1.32.1+k3s1", to: "v1.34.1+k3s1", channels: []cluster.Channel{{Name: "v1.33", Latest: "v1.33.4+k3s1"}}, refusal: "etcd needs"},
		{from: "v1.34.1+k3s1", to: "v1.36.5+k3s1", channels: old, refusal: "through Kubernetes 1.35"},
	} {
		route, err := plan.Route(&cluster.Cluster{Version: c.from}, c.to, c.channels)
		if assert.Equal(t, c.want, route, c.from); c.refusal != "" {
			assert.ErrorContains(t, err, c.refusal)
		}
	}
}

func TestASuccessorStaysWithTheCloudVolumes(t *testing.T) {
	w := ready(t, "pools: [{name: web, count: 2, locations: fsn1}]")
	w.add(cloud.Resource{Kind: cloud.Volume, Owner: w.ID, Users: []cloud.Ref{{Kind: cloud.Machine, ID: w.named("web-2").MachineID}}})
	w.pass()
	w.edit("pools: [{name: web, count: 2, locations: hel1, serverTypes: cx33}]")
	w.settle()
	var choices []cluster.Choice
	for _, n := range w.Members("web") {
		choices = append(choices, n.Choice)
	}
	assert.ElementsMatch(t, []cluster.Choice{{ServerType: "cx33", Location: "fsn1"}, {ServerType: "cx33", Location: "hel1"}}, choices)
}

func TestAVolumeThatAppearsAfterTheConfirmationNeedsAnother(t *testing.T) {
	w := ready(t, "pools: [{name: web}]")
	w.edit("pools: []")
	w.kube.LocalVolumes = []cluster.LocalVolume{{Node: w.Nodes[1].Name, Name: "shop/data"}}
	assert.Contains(t, titles(w.pass()), "Checking the local volumes of web-2")
	require.ErrorContains(t, plan.ConfirmVolumes(w.Cluster, w.Nodes[1].Name, []string{"shop/other"}), "shop/data")
	require.NoError(t, plan.ConfirmVolumes(w.Cluster, w.Nodes[1].Name, []string{"shop/data"}))
	assert.Equal(t, []string{"Draining web-2", "Deleting server web-2"}, w.story("Draining", "Deleting server"))
}

func TestRepairRebootsAndThenReplaces(t *testing.T) {
	const keys = "controlPlane: {count: 3}\npools: [{name: web, count: 2}]\n"
	for name, c := range map[string]struct {
		keys     string
		change   func(*world)
		want     []string
		withheld string
	}{
		"a reboot helps":    {change: func(w *world) { w.hosts[w.Nodes[3].Name].broken = false }, want: []string{"Rebooting web-4, which does not answer"}},
		"it does not":       {want: []string{"Rebooting web-4, which does not answer", "Starting k3s on web-6", "Deleting server web-4"}},
		"switched off":      {keys: "controlPlane: {count: 3}\npools: [{name: web, count: 2, repair: false}]", withheld: "switched off for pool web"},
		"paused":            {change: func(w *world) { w.Paused = true }, withheld: "paused"},
		"many fail":         {change: func(w *world) { w.fail(w.Nodes[4].Name) }, withheld: "2 of 5 nodes have failed together"},
		"three have failed": {change: func(w *world) { w.Nodes[3].Replaces = 3 }, withheld: "after 3 replacements"},
		"cloud unseen":      {change: func(w *world) { w.cloudDown = true }},
		"Kubernetes unseen": {change: func(w *world) { w.kubeDown = true }},
		"local volumes": {
			change: func(w *world) {
				w.kube.LocalVolumes = []cluster.LocalVolume{{Node: w.Nodes[3].Name, Name: "shop/data"}}
			},
			want: []string{"Rebooting web-4, which does not answer"}, withheld: "local volumes (shop/data)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.keys == "" {
				c.keys = keys
			}
			w := ready(t, c.keys)
			w.hosts[w.Nodes[3].Name].broken = true
			if w.fail(w.Nodes[3].Name); c.change != nil {
				c.change(w)
			}
			w.wait(4 * time.Minute)
			require.Empty(t, w.story("Rebooting"), "too early")
			var story []string
			for range 3 {
				w.wait(5 * time.Minute)
				story = append(story, w.story("Rebooting", "Starting", "Deleting server")...)
			}
			assert.Equal(t, c.want, story)
			assert.Contains(t, strings.Join(w.warnings(cluster.AboutRepair), ""), c.withheld)
		})
	}
}

func TestRetentionKeepsTheLastCopiesInS3WhileTheBucketFails(t *testing.T) {
	w := ready(t, "backups: {every: 1h, keep: 2, storage: vault}")
	kept := func() (ids []string) {
		for _, snapshot := range w.Snapshots {
			ids = append(ids, snapshot.ID)
		}
		return ids
	}
	for range 3 {
		w.elapsed += time.Hour
		w.settle()
	}
	assert.Equal(t, []string{"scheduled-3", "scheduled-4"}, kept())
	assert.Empty(t, w.warnings(cluster.AboutBackups))
	for range 12 {
		w.elapsed += 20 * time.Minute
		for _, step := range w.pass() {
			if step.Action != plan.StoreSnapshot {
				w.take(step)
			}
		}
	}
	w.pass()
	assert.Subset(t, kept(), []string{"scheduled-3", "scheduled-4", "scheduled-7", "scheduled-8"})
	assert.NotContains(t, kept(), "scheduled-5")
	assert.Equal(t, []string{"The last good snapshot in S3 is old: it is from 2030-01-01 03:00 UTC."}, w.warnings(cluster.AboutBackups))
}

func TestPatchesAndRebootsWaitForTheWindow(t *testing.T) {
	w := ready(t, "upgrades: {patches: true, reboots: true, window: {start: '02:00', duration: 1h}}")
	w.Nodes[0].Checkup.RebootRequired = true
	assert.Empty(t, w.story("Rebooting", "Upgrading"))
	w.elapsed = 150 * time.Minute
	assert.Equal(t, []string{"Rebooting control-1", "Upgrading control-1"}, append(w.story("Rebooting", "Upgrading"), w.story("Upgrading")...))
	assert.Equal(t, cluster.Version("v1.36.6+k3s1"), w.Version)
}

func TestCertificatesAreRenewedEightyDaysAhead(t *testing.T) {
	w := ready(t, threeAndOne)
	for i := range w.Nodes {
		w.Nodes[i].Checkup.CertificatesExpire = now.AddDate(0, 0, 81)
	}
	assert.Empty(t, w.story("Restarting"))
	w.elapsed = 48 * time.Hour
	assert.Equal(t, []string{"Restarting k3s on control-1", "Restarting k3s on control-2", "Restarting k3s on control-3", "Restarting k3s on web-4"}, w.story("Restarting"))
}

func TestARestoreDestroysNothingUntilTheSeedIsUp(t *testing.T) {
	w := ready(t, threeAndOne+"backups: {storage: vault}")
	var abandoned []string
	for _, n := range w.Servers() {
		w.hosts[n.Name].hung, abandoned = true, append(abandoned, n.Name)
		w.fail(n.Name)
	}
	require.NoError(t, plan.AskToRestore(w.Cluster, cluster.Restore{Snapshot: w.Snapshots[0], Abandoned: abandoned}, now))
	assert.Equal(t, []string{
		"Putting the snapshot on control-5", "Resetting etcd on control-5", "Starting the control plane on control-5",
		"Deleting server control-1 + Deleting server control-2 + Deleting server control-3 + Starting k3s on control-6 + Restarting k3s on web-4",
		"Starting k3s on control-7",
	}, w.story("Putting", "Resetting", "Starting", "Deleting server", "Restarting"))
	assert.Equal(t, cluster.Ready, w.Status.Phase)
}

func TestAReleaseThatSomeoneElseInstalledIsNeitherUndoneNorFollowed(t *testing.T) {
	w := ready(t, "pools: [{name: web}]")
	worker := w.Nodes[1].Name
	w.hosts[worker].release = "v1.38.0+k3s1"
	w.comeUp(worker)
	w.edit("pools: [{name: web, settings: {debug: true}}]")
	assert.Equal(t, []string{"Restarting k3s on web-2"}, w.story("Restarting", "Upgrading"))
	assert.Equal(t, cluster.Version("v1.38.0+k3s1"), w.hosts[worker].release)
	assert.Contains(t, w.Status.Message, "which k3yard did not install")

	require.NoError(t, w.upgrade("v1.38.1+k3s1"))
	assert.Equal(t, []string{"Upgrading control-1", "Upgrading control-1", "Upgrading web-2"}, w.story("Upgrading"))
}

func TestALoneServerKeepsItsAddressAndItsQuorumUntilTwoMoreAreThere(t *testing.T) {
	w := ready(t, "")
	address := w.Endpoint()
	w.edit("controlPlane: {count: 3}")
	for range 10 {
		for _, step := range w.pass() {
			if step.Title() != "Ordering control-3" {
				w.take(step)
			}
		}
	}
	members, _ := w.etcd()
	assert.Equal(t, 1, members)
	assert.Equal(t, address, w.Endpoint())
	assert.Len(t, w.find(cloud.Firewall, "").Rules, 3, "the API's port is open")
	w.settle()
	assert.Equal(t, w.find(cloud.Balancer, "").PublicIP.String()+":6443", w.Endpoint())
	assert.Len(t, w.find(cloud.Firewall, "").Rules, 2)
}

func TestAPreviewNamesTheSnapshotsThatWouldGo(t *testing.T) {
	w := ready(t, "backups: {every: 1h}")
	_, err := plan.AskForSnapshot(w.Cluster, "")
	require.NoError(t, err)
	w.elapsed += time.Hour
	w.settle()
	next := clustertest.Spec(t, "backups: {keep: 1}\ncontrolPlane: {serverTypes: cx33}")
	assert.Equal(t, []string{
		"destroy server control-1 cx23 in fsn1, once its successor is Ready, with the only copy of snapshot manual-2",
		"destroy snapshots scheduled all but the newest 1, in S3 too",
	}, changes(plan.Forecast{Changes: plan.Destruction(w.Cluster, &next)}))
}

func TestARebootThatMissesItsWindowIsGivenUp(t *testing.T) {
	w := ready(t, "pools: [{name: web}]\nupgrades: {reboots: true, window: {start: '00:00', duration: 1h}}")
	w.Nodes[1].Checkup.RebootRequired = true
	w.take(w.pass()[0])
	require.Equal(t, []string{"Draining web-2"}, titles(w.pass()))
	w.elapsed = 2 * time.Hour
	assert.Equal(t, []string{"Uncordoning web-2"}, w.story("Uncordoning", "Draining", "Rebooting"))
}

func TestARecordOfFormat1RestartsNothing(t *testing.T) {
	for _, keys := range []string{threeAndOne, "pools: [{name: web}]"} {
		w := ready(t, keys)
		for i := range w.Nodes {
			w.Nodes[i].Release, w.Nodes[i].Setup = "", cluster.Setup{}
		}
		assert.Empty(t, w.settle())
	}
}
