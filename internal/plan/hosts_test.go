package plan_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

const (
	threeHosts       = "controlPlane: {hosts: [h1, h2, h3]}\n"
	threeHostsAndOne = threeHosts + "pools: [{name: web, hosts: [h4]}]"
)

func (w *world) hostsOf(pool string) (hosts []string) {
	for _, n := range w.Members(pool) {
		hosts = append(hosts, n.Host)
	}
	return hosts
}

func TestAClusterOnHostsMakesNothingInACloudAndCostsNothing(t *testing.T) {
	w := ready(t, "provider: hosts\ncontrolPlane: {count: 3}\npools: [{name: web, hosts: [h2]}]")
	assert.Equal(t, []string{"h1", "h3", "h4"}, w.hostsOf(cluster.ControlPool), "a count takes no host that is named")
	assert.Len(t, w.resources, 4)
	assert.Empty(t, w.kube.Charts)
	assert.Equal(t, []int{0, 0, 0}, []int{len(w.Status.Billing.Lines), len(w.Status.Notes), len(w.Status.Drift)})
	assert.Equal(t, []cluster.Endpoint{
		{Server: "h1", Address: "h1.example:6443"}, {Server: "h3", Address: "h3.example:6443"}, {Server: "h4", Address: "h4.example:6443"},
	}, w.Endpoints())
}

func TestNoHostOfANewClusterIsChangedUntilAllHavePassed(t *testing.T) {
	w := newWorld(t, threeHostsAndOne)
	w.offer("h4").Unfit = "h4 has no systemd."
	for range 5 {
		for _, step := range w.pass() {
			w.take(step)
		}
	}
	assert.Equal(t, []string{"Checking h4"}, titles(w.pass()))
	w.offer("h4").Unfit = ""
	w.settle()
	assert.Equal(t, cluster.Ready, w.Status.Phase)
}

func TestAHostThatNobodyNamedGivesWayIfItFailsItsChecks(t *testing.T) {
	w := newWorld(t, "provider: hosts")
	w.runUntil(plan.Claim)
	w.offer("h1").Unfit = "h1 has no systemd."
	w.settle()
	assert.Equal(t, []string{"h2"}, w.hostsOf(cluster.ControlPool))
}

func TestAHostIsDrainedAndOutOfEtcdBeforeItIsReleasedAndCanThenComeBack(t *testing.T) {
	w := ready(t, threeHostsAndOne)
	w.edit("controlPlane: {hosts: [h1, h5, h3]}\npools: [{name: web, hosts: [h4]}]")
	assert.Equal(t, []string{"Starting k3s on h5", "Draining h2", "Removing h2 from etcd", "Releasing h2", "Removing h2 from Kubernetes"},
		w.story("Starting", "Draining", "Removing", "Releasing"))

	w.edit("controlPlane: {hosts: [h1, h5, h3]}\npools: [{name: web, hosts: [h4, h2]}]")
	w.settle()
	assert.Equal(t, cluster.Ready, w.Status.Phase)
	assert.Equal(t, cluster.RoleWorker, w.Node("h2").Role)
	assert.NotContains(t, w.RetiredNames, "h2")
}

func TestShrinkingGivesUpTheHostThatIsNoLongerNamedThoughAnotherIsAiling(t *testing.T) {
	w := ready(t, "pools: [{name: web, hosts: [h4, h5]}]")
	w.fail("h4")
	w.pass()
	w.kube.LocalVolumes = []cluster.LocalVolume{{Node: "h5", Name: "shop/data"}}
	w.pass()
	next := clustertest.Spec(t, "pools: [{name: web, hosts: [h4]}]")
	assert.Equal(t, []plan.Change{{
		Action: plan.ChangeDestroy, Resource: "node", Name: "h5", Detail: "k3s is uninstalled from host h5", Destructive: true, Volumes: []string{"shop/data"},
	}}, plan.Destruction(w.Cluster, &next))
}

func TestAHostsOwnMetadataAndSettingsGoOnTopOfItsGroups(t *testing.T) {
	keys := func(own string) string {
		return "controlPlane: {hosts: [h1, {name: h2, nodeName: second, " + own + "}, h3], labels: {a: group, b: group}, taints: ['t=group:PreferNoSchedule']}"
	}
	w := ready(t, keys("labels: {b: own}, taints: ['t=own:PreferNoSchedule', 'db:NoSchedule']"))
	seen := w.seen("second").Has
	assert.Equal(t, map[string]string{plan.PoolLabel: "control", "a": "group", "b": "own"}, seen.Labels)
	assert.Equal(t, []cluster.Taint{{Key: "t", Value: "own", Effect: "PreferNoSchedule"}, {Key: "db", Effect: "NoSchedule"}}, seen.Taints)

	w.edit(keys("settings: {debug: true}"))
	assert.Equal(t, []string{"Restarting k3s on second"}, w.story("Restarting"))
	assert.Equal(t, w.seen("h1").Has, w.seen("second").Has)
}

func TestTheUsersOwnAPIAddressIsHandedOutOnceEveryCertificateNamesIt(t *testing.T) {
	w := ready(t, threeHostsAndOne)
	w.edit(threeHostsAndOne + "\nnetwork: {apiAddress: 'https://K8s.example.com/'}")
	assert.Len(t, w.Endpoints(), 3)
	assert.Len(t, w.story("Restarting"), 3)
	assert.Equal(t, []cluster.Endpoint{{Address: "k8s.example.com:443"}}, w.Endpoints())
}

func TestNodesTalkOverTheFamilyOfTheFirstRange(t *testing.T) {
	n := ready(t, "provider: hosts\nnetwork: {pods: ['fd00:42::/56', 10.42.0.0/16]}").Node("h1")
	assert.Equal(t, []string{"fd11::1", "192.168.1.1"}, []string{n.PrivateIP.String(), n.SecondIP.String()})
}

func TestHostsThatCannotBeHadAreRefusedAtTheirField(t *testing.T) {
	for _, c := range []struct {
		keys, location, words string
		spoil                 func(*cluster.HostOffer)
	}{
		{"controlPlane: {hosts: [h22]}", "controlPlane.hosts[0]", `The nearest is "h2"`, func(*cluster.HostOffer) {}},
		{threeHosts, "controlPlane.hosts[1]", "Another cluster holds h2", func(h *cluster.HostOffer) { h.Holder = "another" }},
		{threeHosts, "controlPlane.hosts[1]", "no systemd", func(h *cluster.HostOffer) { h.Unfit = "h2 has no systemd." }},
		{threeHosts, "controlPlane.hosts[1]", "same host name as h1", func(h *cluster.HostOffer) { h.Hostname = "H1" }},
		{threeHosts, "controlPlane.hosts[1]", "a k3s server needs 2 GB", func(h *cluster.HostOffer) { h.MemoryGB = 0.9 }},
		{threeHosts, "controlPlane.hosts[1]", "cgroup v1", func(h *cluster.HostOffer) { h.CgroupV1 = true }},
		{threeHosts, "controlPlane.hosts[1]", "inside the cluster's range", func(h *cluster.HostOffer) { h.IPv4 = netip.MustParseAddr("10.43.0.7") }},
		{threeHosts + "network: {pods: '10.42.0.0/16,fd00:42::/56'}", "controlPlane.hosts[1]", "no IPv6 address", func(h *cluster.HostOffer) { h.IPv6 = netip.Addr{} }},
		{"provider: hosts\ncontrolPlane: {count: 3}", "controlPlane.count", "lacks 1 of 3. h2 has no systemd.", func(h *cluster.HostOffer) { h.Unfit = "h2 has no systemd." }},
		{"provider: hosts\ncontrolPlane: {count: 3}", "controlPlane.count", "lacks 1 of 3.", func(h *cluster.HostOffer) { h.Holder = "another" }},
	} {
		t.Run(c.words, func(t *testing.T) {
			catalogue, spec := inventory(3), clustertest.Spec(t, c.keys)
			c.spoil(&catalogue.Hosts[1])
			problems := plan.CheckHosts(&cluster.Cluster{}, &spec, catalogue, clustertest.Version)
			require.Len(t, problems, 1)
			assert.Equal(t, c.location, problems[0].Location)
			assert.Contains(t, problems[0].Message, c.words)
		})
	}
}

func TestAnUpgradeThatAHostsCgroupsCannotCarryIsRefused(t *testing.T) {
	w := ready(t, threeHostsAndOne)
	w.offer("h4").CgroupV1 = true
	assert.Empty(t, plan.CheckHosts(w.Cluster, &w.Spec, w.catalogue, w.Version))
	assert.ErrorContains(t, plan.CheckHosts(w.Cluster, &w.Spec, w.catalogue, "v1.37.2+k3s1").Err(), "kubernetes.version: h4 has cgroup v1")
}

func TestAHostCannotBeTwoNodesAtOnce(t *testing.T) {
	w := ready(t, threeHostsAndOne)
	for keys, words := range map[string]string{
		threeHosts + "pools: [{name: batch, hosts: [h4]}]":                    "h4 is a node of pool web",
		threeHosts + "pools: [{name: web, hosts: [{name: h4, nodeName: x}]}]": "cannot rename a node",
	} {
		next := clustertest.Spec(t, keys)
		require.ErrorContains(t, plan.CheckEdit(w.Cluster, &next).Err(), words)
	}
	require.ErrorContains(t, plan.AskToReplace(w.Cluster, "h4", nil, w.now()), "Name another")

	w.edit(threeHosts)
	w.runUntil(plan.Release)
	back := clustertest.Spec(t, threeHostsAndOne)
	assert.ErrorContains(t, plan.CheckEdit(w.Cluster, &back).Err(), "h4 is being released")
}

func TestANamedHostThatWasInstalledAnewSucceedsItself(t *testing.T) {
	for _, name := range []string{"h2", "h4"} {
		w := ready(t, threeHostsAndOne)
		before := w.Node(name).MachineID
		w.fail(name)
		w.pass()
		require.NoError(t, plan.AskToReplace(w.Cluster, name, nil, w.now()))
		w.settle()
		assert.Equal(t, cluster.Ready, w.Status.Phase)
		assert.NotEqual(t, before, w.Node(name).MachineID)
	}
}

func TestRepairRebootsAHostAndNeverReleasesIt(t *testing.T) {
	w := ready(t, "provider: hosts\npools: [{name: web, count: 3, repair: true}]")
	w.hosts["h2"].broken = true
	w.fail("h2")
	w.wait(time.Hour)
	assert.Equal(t, []string{"Rebooting h2, which does not answer"}, w.story("Rebooting"))
	w.wait(time.Hour)
	assert.Empty(t, w.story("Checking h", "Releasing"))
	assert.Equal(t, []string{"k3yard does not repair h2: a host is released only when a person asks."}, w.warnings(cluster.AboutRepair))
}

func TestOnlyAHostThatIsToGoAndDoesNotAnswerCanBeForgotten(t *testing.T) {
	w := ready(t, threeHostsAndOne)
	require.ErrorContains(t, plan.MayForget(w.Cluster, "h4"), "still wanted")
	w.edit(threeHosts)
	require.ErrorContains(t, plan.MayForget(w.Cluster, "h4"), "answers")

	w.hosts["h4"].broken = true
	w.fail("h4")
	w.runUntil(plan.Release)
	require.True(t, w.forget(*w.Node("h4")))
	w.settle()
	assert.Equal(t, cluster.Ready, w.Status.Phase)
	assert.Len(t, w.kube.Nodes, 3)
}

func TestDeletingKeepsTheHostsLocalVolumesUnlessToldOtherwise(t *testing.T) {
	for _, choice := range []cluster.VolumeChoice{cluster.KeepVolumes, cluster.DeleteVolumes} {
		w := ready(t, threeHostsAndOne)
		w.kube.LocalVolumes = []cluster.LocalVolume{{Node: "h4", Name: "shop/data"}}
		w.pass()
		w.askToDelete(choice)
		steps := w.pass()
		require.Equal(t, []string{"Releasing h1", "Releasing h2", "Releasing h3", "Releasing h4"}, slices.Sorted(slices.Values(titles(steps))))
		assert.Equal(t, choice == cluster.KeepVolumes, steps[0].Resource.KeepData)
		assert.Equal(t, choice == cluster.KeepVolumes, len(plan.Settle(w.Cluster, cloud.Listing{}, choice).Left) == 1)
	}
}

func TestAPreviewNamesTheHostsThatWouldBeTaken(t *testing.T) {
	spec := clustertest.Spec(t, "pools: [{name: web, hosts: [{name: h1, nodeName: front}]}]")
	forecast := plan.Foresee(&cluster.Cluster{}, &spec, inventory(2), cloud.Listing{})
	assert.Equal(t, plan.Forecast{Changes: []plan.Change{
		{Action: plan.ChangeCreate, Resource: "node", Name: "front", Detail: "on host h1 (h1.example), in pool web"},
		{Action: plan.ChangeCreate, Resource: "node", Name: "h2", Detail: "on host h2 (h2.example), in the control plane"},
	}}, forecast)
}

func TestAHostComesBackOnlyOnceItsOldNodeIsGone(t *testing.T) {
	w := ready(t, threeHostsAndOne)
	w.edit(threeHosts)
	w.runUntil(plan.RemoveNode)
	w.edit(threeHostsAndOne)
	w.addNodes()
	require.Nil(t, w.Node("h4"))
	w.settle()
	assert.Equal(t, []string{"h4"}, w.hostsOf("web"))
}

func TestAHostThatACountHasJustChosenGoesToTheGroupThatNamesIt(t *testing.T) {
	w := newWorld(t, "provider: hosts")
	w.runUntil(plan.Claim)
	w.edit("pools: [{name: web, hosts: [h1]}]")
	w.settle()
	assert.Equal(t, [][]string{{"h2"}, {"h1"}}, [][]string{w.hostsOf(cluster.ControlPool), w.hostsOf("web")})
}

func TestAServerThatWasToSucceedItselfStaysIfItRecoversAndIsTheOnlyOneLeft(t *testing.T) {
	w := ready(t, threeHosts)
	before := w.Node("h2").MachineID
	w.fail("h2")
	w.pass()
	require.NoError(t, plan.AskToReplace(w.Cluster, "h2", nil, w.now()))
	w.pass()
	w.comeUp("h2")
	w.edit("controlPlane: {hosts: [h2]}")
	w.settle()
	assert.Equal(t, cluster.Ready, w.Status.Phase)
	assert.Equal(t, before, w.Node("h2").MachineID)
}

func TestAServerThatARestoreHasGivenUpCanBeForgottenWhateverItsPhase(t *testing.T) {
	w := ready(t, threeHosts)
	require.NoError(t, plan.AskToRestore(w.Cluster, cluster.Restore{Seed: "h1", Abandoned: []string{"h2"}}, w.now()))
	require.NoError(t, plan.MayForget(w.Cluster, "h2"))
	require.Error(t, plan.MayForget(w.Cluster, "h3"))
}

func TestApplyingASpecAgainGivesUpNoOtherNode(t *testing.T) {
	w := ready(t, "pools: [{name: web, hosts: [h4, h5]}]")
	w.edit("pools: [{name: web, hosts: [h6, h5]}]")
	w.runUntil(plan.Drain)
	w.Node("h4").Departure.Stage = cluster.Yielding
	w.fail("h4")
	w.pass()
	w.edit("provider: hosts\npools: [{name: web, count: 2}]")
	require.NotNil(t, w.Node("h4").Departure)

	w.comeUp("h4")
	w.Node("h4").Ailment = nil
	assert.Empty(t, plan.Destruction(w.Cluster, &w.Spec))
}
