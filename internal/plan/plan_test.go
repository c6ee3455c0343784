package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

// threeAndOne gives the nodes control-1, control-2, control-3 and web-4.
const threeAndOne = "controlPlane: {count: 3}\npools: [{name: web}]\n"

func ready(t *testing.T, keys string) *world {
	w := newWorld(t, keys)
	w.settle()
	w.settle() // The first snapshot follows Ready.
	require.Equal(t, cluster.Ready, w.Status.Phase)
	return w
}

// installed has k3s on every machine, and started on none.
func installed(t *testing.T) *world {
	w := newWorld(t, threeAndOne)
	w.runUntil(plan.Start)
	w.Nodes[3].Advance(cluster.Installed) // Workers are ordered after the servers.
	return w
}

func TestASingleNodeIsBuiltInOrder(t *testing.T) {
	w := newWorld(t, "")
	assert.Equal(t, [][]string{
		{"Creating the network", "Creating the firewall", "Adding the cluster's SSH key", "Naming the nodes"},
		{"Creating placement group control-1"},
		{"Ordering control-1"},
		{"Connecting to control-1"},
		{"Installing k3s on control-1"},
		{"Starting k3s on control-1"},
		{"Labelling control-1", "Applying hcloud-ccm", "Applying hcloud-csi", "Setting the team's roles", "Opening namespace default to members", "Checking up on control-1"},
	}, w.settle())
	assert.Equal(t, [][]string{{"Taking snapshot scheduled-1"}}, w.settle())
	assert.Equal(t, cluster.Ready, w.Status.Phase)
	assert.Equal(t, 100, w.Status.Operation.Percent)
}

func TestStepsOnceTheMachinesAreInstalled(t *testing.T) {
	found := func(w *world) {
		w.take(w.pass()[0])
		w.kubeDown = true
	}
	const awaitAPI = "Connecting to the Kubernetes API"
	for name, c := range map[string]struct {
		change func(*world)
		want   []string
	}{
		"only the founder starts":   {func(*world) {}, []string{"Starting k3s on control-1"}},
		"paused":                    {func(w *world) { w.Paused = true }, nil},
		"balancer has no address":   {func(w *world) { b := w.find(cloud.Balancer, ""); b.Links, b.State = nil, cloud.Pending }, []string{"Waiting for the API load balancer"}},
		"founder is off":            {func(w *world) { w.find(cloud.Machine, "").State = cloud.Off }, []string{"Powering on control-1"}},
		"founder is gone":           {func(w *world) { w.lose(w.Nodes[0]) }, []string{"Looking for control-1"}},
		"founder is being replaced": {func(w *world) { w.Nodes[0].Discarded = true }, []string{"Naming the nodes", "Deleting server control-1"}},
		"one server joins":          {found, []string{"Starting k3s on control-2", "Starting k3s on web-4", awaitAPI}},
		"a server keeps its turn":   {func(w *world) { found(w); w.Nodes[2].Advance(cluster.Configured) }, []string{"Starting k3s on control-3", "Starting k3s on web-4", awaitAPI}},
		"the only member is gone":   {func(w *world) { found(w); w.lose(w.Nodes[0]) }, []string{"Checking whether control-1 still exists", awaitAPI}},
		"an edit drops the pool":    {func(w *world) { w.edit("controlPlane: {count: 3}") }, []string{"Deleting server web-4", "Starting k3s on control-1"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := installed(t)
			c.change(w)
			assert.Equal(t, c.want, titles(w.pass()))
		})
	}
}

func TestServersJoinAMemberAndWorkersTheBalancer(t *testing.T) {
	w := installed(t)
	w.take(w.pass()[0])
	steps := w.pass()
	assert.Equal(t, w.Nodes[0].PrivateIP, steps[0].Join)
	assert.Equal(t, w.find(cloud.Balancer, "").Links[0].IP, steps[1].Join)
}

func TestStepsOnceReady(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*world)
		phase  cluster.Phase
		want   []string
	}{
		"nothing is known":     {func(w *world) { w.cloudDown, w.kubeDown = true, true }, cluster.Ready, nil},
		"network renamed":      {func(w *world) { w.find(cloud.Network, "").Name = "x" }, cluster.Ready, nil},
		"balancer renamed":     {func(w *world) { w.find(cloud.Balancer, "").Name = "x" }, cluster.Ready, nil},
		"network unlabelled":   {func(w *world) { w.find(cloud.Network, "").Owner = "" }, cluster.Ready, []string{"Looking for the network"}},
		"balancer deleted":     {func(w *world) { w.remove(w.find(cloud.Balancer, "").Ref()) }, cluster.Ready, []string{"Creating the API load balancer"}},
		"rules wiped":          {func(w *world) { w.find(cloud.Firewall, "").Rules = nil }, cluster.Ready, []string{"Setting the firewall's rules"}},
		"label removed":        {func(w *world) { w.kube.Nodes[0].Has.Labels = nil }, cluster.Ready, []string{"Labelling control-1"}},
		"founder deleted":      {func(w *world) { w.lose(w.Nodes[0]) }, cluster.Degraded, []string{"Checking whether control-1 still exists"}},
		"server switched off":  {func(w *world) { w.find(cloud.Machine, "").State, w.kube.Nodes[0].Ready = cloud.Off, false }, cluster.Degraded, []string{"Checking whether control-1 still exists"}},
		"server has no vote":   {func(w *world) { w.kube.Nodes[0].Voter = false }, cluster.Degraded, []string{"Checking whether control-1 still exists"}},
		"node uninitialised":   {func(w *world) { w.kube.Nodes[0].Uninitialised = true }, cluster.Degraded, []string{"Checking whether control-1 still exists"}},
		"another version":      {func(w *world) { w.kube.Nodes[0].Version = "v1.35.0+k3s1" }, cluster.Degraded, nil},
		"add-on switched on":   {func(w *world) { w.edit(threeAndOne + "addons: {cert-manager: {enabled: true}}") }, cluster.Updating, []string{"Applying cert-manager"}},
		"pool grown":           {func(w *world) { w.edit("controlPlane: {count: 3}\npools: [{name: web, count: 2}]") }, cluster.Updating, []string{"Naming the nodes"}},
		"a role was changed":   {func(w *world) { w.kube.RolesKept = false }, cluster.Ready, []string{"Setting the team's roles"}},
		"namespace relabelled": {func(w *world) { w.kube.Namespaces[0].Kept = false }, cluster.Ready, []string{"Opening namespace default to members"}},
		"namespaces come and go": {func(w *world) {
			w.kube.Namespaces = append(w.kube.Namespaces, cluster.KubeNamespace{Name: "old", Kept: true})
			w.edit(threeAndOne + "namespaces: [default, new]")
		}, cluster.Updating, []string{"Opening namespace new to members", "Closing namespace old to members"}},
		"access ends while paused": {func(w *world) {
			w.Paused, w.kube.RolesKept, w.kube.Grantees = true, false, []string{"old"}
		}, cluster.Ready, []string{"Ending the access of old"}},
		"kubeconfigs come and go": {func(w *world) {
			w.Grants, w.kube.Grantees = []cluster.Grant{{User: "new", Expires: now.Add(time.Hour)}, {User: "old", Expires: now}}, []string{"old"}
		}, cluster.Ready, []string{"Granting access to new", "Ending the access of old"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := ready(t, threeAndOne)
			c.change(w)
			assert.Equal(t, c.want, titles(w.pass()))
			assert.Equal(t, c.phase, w.Status.Phase)
		})
	}
}

func TestDeletingStopsTheMachinesFirstAndTakesTheNetworkLast(t *testing.T) {
	w := ready(t, "")
	w.add(cloud.Resource{Kind: cloud.Balancer, Name: "ingress", ServiceUID: "unrecorded", Links: []cloud.Link{{NetworkID: w.find(cloud.Network, "").ID}}})
	w.kubeDown = true
	w.askToDelete(cluster.KeepVolumes)
	assert.Equal(t, [][]string{
		{"Deleting server control-1"},
		{"Looking for what the cluster made for itself"},
		{"Deleting firewall shop-bcdfg", "Deleting SSH key shop-bcdfg", "Deleting placement group control-1", "Deleting load balancer ingress"},
		{"Deleting network shop-bcdfg"},
	}, w.settle())
	assert.Empty(t, w.resources)
}

func TestAnAddressThatSomeoneAssignsLaterIsNotTheClusters(t *testing.T) {
	w := ready(t, "")
	w.find(cloud.Machine, "").AddressIDs = []string{"reserved"}
	w.pass()
	assert.NotContains(t, w.AddressIDs, "reserved")
}

func TestWhatDeletingTakes(t *testing.T) {
	const doomed, left, untouched = "doomed", "left and reported", "not the cluster's"
	w := ready(t, "")
	w.CreatedAt = now
	w.ServiceUIDs, w.AddressIDs = []string{"recorded"}, []string{"recorded"}
	inNetwork := []cloud.Link{{NetworkID: w.find(cloud.Network, "").ID}}
	stranger := []cloud.Ref{w.add(cloud.Resource{Kind: cloud.Machine, Name: "database"}).Ref()}
	fate := func(r cloud.Resource, volumes cluster.VolumeChoice) string {
		listing := w.listing()
		listing.Resources = append(listing.Resources, r)
		switch estate := plan.Settle(w.Cluster, listing, volumes); {
		case len(estate.Left) > 0:
			return left
		case len(estate.Doomed) > len(plan.Owned(w.Cluster, w.listing())):
			return doomed
		}
		return untouched
	}
	for name, c := range map[string]struct {
		resource cloud.Resource
		want     string
	}{
		"a controller's, in no network": {cloud.Resource{Kind: cloud.Balancer, ServiceUID: "unrecorded", CreatedAt: now.Add(time.Hour)}, left},
		"its name alone":                {cloud.Resource{Kind: cloud.Machine, Name: w.Nodes[0].Name}, untouched},
		"a recorded Service's balancer": {cloud.Resource{Kind: cloud.Balancer, ServiceUID: "recorded"}, doomed},
		"a Service's, in its network":   {cloud.Resource{Kind: cloud.Balancer, ServiceUID: "x", Links: inNetwork}, doomed},
		"a Service's, elsewhere":        {cloud.Resource{Kind: cloud.Balancer, ServiceUID: "x"}, untouched},
		"a person's, in its network":    {cloud.Resource{Kind: cloud.Balancer, Links: inNetwork}, untouched},
		"another cluster's label":       {cloud.Resource{Kind: cloud.Balancer, Owner: "another", ServiceUID: "recorded"}, untouched},
		"its volume":                    {cloud.Resource{Kind: cloud.Volume, Owner: w.ID}, doomed},
		"its volume on a stranger":      {cloud.Resource{Kind: cloud.Volume, Owner: w.ID, Users: stranger}, left},
		"a person's volume on its node": {cloud.Resource{Kind: cloud.Volume, Users: []cloud.Ref{w.find(cloud.Machine, "").Ref()}}, untouched},
		"its network with a stranger":   {cloud.Resource{Kind: cloud.Network, Owner: w.ID, Users: stranger}, left},
		"its firewall with a selector":  {cloud.Resource{Kind: cloud.Firewall, Owner: w.ID, Users: []cloud.Ref{{Kind: "label selector"}}}, left},
		"its address":                   {cloud.Resource{Kind: cloud.Address, ID: "recorded"}, doomed},
		"its address, protected":        {cloud.Resource{Kind: cloud.Address, ID: "recorded", Protected: true}, left},
	} {
		assert.Equal(t, c.want, fate(c.resource, cluster.DeleteVolumes), name)
	}
	for _, choice := range []cluster.VolumeChoice{cluster.KeepVolumes, ""} {
		assert.Equal(t, left, fate(cloud.Resource{Kind: cloud.Volume, Owner: w.ID}, choice))
	}
}
