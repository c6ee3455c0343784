package plan_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/plan"
)

// autoscaler is a model of the one in the cluster. It goes by the values that it was last given, whatever the spec says.
type autoscaler struct {
	groups []addon.NodeGroup
	// templates are what each group's user data sets up, and given what each machine got.
	templates, given map[string]node.Given
	soldOut          bool
}

func (w *world) configureAutoscaler(chart addon.Chart) {
	w.autoscaler.groups, w.autoscaler.templates = chart.Inputs.Autoscaling.Groups, map[string]node.Given{}
	for _, group := range w.autoscaler.groups {
		w.autoscaler.templates[group.Name] = plan.TemplateFor(w.Cluster, group.Pool, group.Join).Given
	}
}

// autoscale keeps each group within its bounds, and otherwise moves it by the given number of machines.
func (w *world) autoscale(by int) {
	if chart := w.kube.Chart(cluster.Autoscaler); chart.Name == "" || chart.State == cluster.AddonUninstalling || !w.quorum() {
		return
	}
	for _, group := range w.autoscaler.groups {
		machines := w.resources.Where(func(r cloud.Resource) bool { return r.NodeGroup == group.Name })
		if i := slices.IndexFunc(machines, func(r cloud.Resource) bool { return !w.hosts[r.Name].listens() }); i >= 0 {
			w.retire(machines[i])
		} else if !w.autoscaler.soldOut && (len(machines) < group.Min || by > 0 && len(machines) < group.Max) {
			w.addAutoscaled(group)
		} else if by < 0 && len(machines) > group.Min {
			w.retire(machines[0])
		}
	}
}

func (w *world) retire(machine cloud.Resource) {
	w.lose(cluster.Node{Name: machine.Name, MachineID: machine.ID})
}

func (w *world) addAutoscaled(group addon.NodeGroup) {
	offer, _ := w.catalogue.Offer(group.ServerType, group.Location)
	machine := w.create(cloud.Resource{
		Kind: cloud.Machine, Name: fmt.Sprintf("%s-a%d", group.Name, w.serial), NodeGroup: group.Name, Type: group.ServerType, Location: group.Location,
		Price: offer.Price, FirewallIDs: []string{w.find(cloud.Firewall, "").ID},
	}, *w.find(cloud.Network, ""))
	given := w.autoscaler.templates[group.Name]
	w.autoscaler.given[machine.Name], w.hosts[machine.Name] = given, &host{release: given.Release}
	w.comeUp(machine.Name)
}

// tidyNodes is the cloud controller, which removes the Node of an autoscaled machine that is gone.
func (w *world) tidyNodes() {
	w.kube.Nodes = slices.DeleteFunc(slices.Clone(w.kube.Nodes), func(seen cluster.KubeNode) bool {
		_, autoscaled := w.autoscaler.given[seen.Name]
		return autoscaled && w.hosts[seen.Name].gone
	})
}

func (w *world) createBalancer(order cloud.BalancerOrder) {
	w.create(cloud.Resource{
		Kind: cloud.Balancer, Name: order.Name, Location: cmp.Or(order.Location, "fsn1"), Front: order.Front, Private: order.Front.Private, Price: clustertest.Monthly(7),
	}, order.Network)
}

// passNotingLatecomers allows for a machine that the autoscaler made after the preview of the edit that gives it up.
func (l *life) passNotingLatecomers() []plan.Step {
	known := slices.Clone(l.Nodes)
	steps := l.pass()
	for _, n := range l.Nodes {
		group, kept := l.Spec.Group(n.Pool)
		unwanted := !kept || !group.Autoscale.On() || !slices.Contains(group.ServerTypes, n.ServerType) || len(l.Members(n.Pool)) >= group.Most()
		if n.Autoscaled && unwanted && !slices.ContainsFunc(known, func(other cluster.Node) bool { return other.Name == n.Name }) {
			l.expendable[n.Name] = true
		}
	}
	return steps
}

func drawNetworkKeys(t *rapid.T) string {
	choice := func(what string, of ...string) string { return rapid.SampledFrom(of).Draw(t, what) }
	size := choice("size", "autoscale: {min: 1, max: 3}", "autoscale: {min: 0, max: 1}", "autoscale: {min: 2, max: 4}", "count: 1")
	servers, balancers := choice("servers", "3", "1"), choice("balancers", "enabled: true", "locations: [nbg1]", "locations: [fsn1, hel1]", "enabled: false")
	if balancers != "enabled: false" {
		balancers += choice("front", "", "", ", port: 443", ", public: false")
	} else if size != "count: 1" {
		servers = "1"
	}
	return fmt.Sprintf("controlPlane: {count: %s, serverTypes: cx23, locations: fsn1}\npools: [{name: web, count: 1, serverTypes: cx23, locations: hel1}, "+
		"{name: %s, %s, serverTypes: %s, locations: fsn1}]\nnetwork: {apiBalancers: {%s}}\nbackups: {storage: vault}",
		servers, choice("pool", "batch", "batch", "jobs"), size, choice("type", "cx23", "cx23", "cx33"), balancers)
}

func TestBalancersAndAutoscaledPoolsConvergeOnceFaultsStop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := live(t, drawNetworkKeys)
		if l == nil {
			return
		}
		for _, group := range l.Spec.AutoscaledGroups() {
			least, _ := group.Autoscale.Bounds()
			require.GreaterOrEqual(t, len(l.Members(group.Name)), least)
		}
		for _, b := range l.Balancers {
			require.True(t, l.Certified(b), b.Name)
			require.Equal(t, []any{l.Spec.BalancerPort(), l.Spec.HasPublicBalancer()}, []any{b.ListenPort(), !b.Private}, b.Name)
		}
		for _, n := range l.Nodes {
			if b, balanced := l.BalancerAt(n.Setup.Join); n.Role == cluster.RoleWorker {
				require.Equal(t, l.Spec.HasBalancer(), balanced, n.Name)
				require.Equal(t, b.Port, n.Setup.JoinPort, n.Name)
				require.True(t, b.Location == n.Location || !slices.Contains(l.Spec.BalancerPlaces(), n.Location), "%s uses %s", n.Name, b.Name)
			}
		}
	})
}
