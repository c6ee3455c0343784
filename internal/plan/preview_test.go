package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

func changes(f plan.Forecast) []string {
	var lines []string
	for _, c := range f.Changes {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(c.Action, " ", c.Resource, " ", c.Name, " ", c.Detail)))
	}
	return lines
}

func TestNodesAreSpreadAndFallBackByTypeThenLocation(t *testing.T) {
	w := newWorld(t, "pools: [{name: web, count: 3, serverTypes: [cx23, cpx22], locations: [nbg1, hel1]}]")
	w.addNodes()
	web := w.Members("web")
	assert.Equal(t, []string{"nbg1", "hel1", "nbg1"}, []string{web[0].Location, web[1].Location, web[2].Location})

	choices := func(soldOut ...string) string {
		return fmt.Sprint(plan.Choices(w.Cluster, &web[1], clustertest.Catalogue(soldOut...)))
	}
	assert.Equal(t, "[{cx23 hel1} {cpx22 hel1} {cx23 nbg1} {cpx22 nbg1}]", choices())
	assert.Equal(t, "[{cpx22 hel1} {cx23 nbg1} {cpx22 nbg1} {cx23 hel1}]", choices("cx23@hel1"), "stock is only advice")
	web[1].Replaces = 2
	assert.Equal(t, "[{cpx22 hel1} {cx23 nbg1} {cpx22 nbg1} {cx23 hel1}]", choices(), "after two machines vanished")
}

func TestStrangersInAPlacementGroupCount(t *testing.T) {
	w := ready(t, "pools: [{name: web, count: 9}]")
	assert.Equal(t, "shop-bcdfg-web-1", plan.FreePlacementGroup(w.Cluster, "web", w.listing()))
	group, _ := w.resources.Named(cloud.PlacementGroup, "shop-bcdfg-web-1")
	stored := w.find(group.Kind, group.ID)
	stored.Users = append(stored.Users, cloud.Ref{Kind: cloud.Machine, ID: "stranger"})
	assert.Equal(t, "shop-bcdfg-web-2", plan.FreePlacementGroup(w.Cluster, "web", w.listing()))
}

func TestThePreviewsPriceIsWhatThenBills(t *testing.T) {
	w := newWorld(t, threeAndOne)
	w.catalogue = clustertest.Catalogue("cx23@nbg1")
	forecast := plan.Foresee(&cluster.Cluster{}, &w.Spec, w.catalogue, w.listing())
	// Three cx23 at 4, one cpx22 at 9, four addresses at 1 and the balancer at 7.
	assert.Equal(t, "32", forecast.Estimate.Bill.Total.Monthly.String())
	assert.Equal(t, "47", forecast.Estimate.MonthlyMax.String(), "if all four are cpx22")
	assert.Subset(t, changes(forecast), []string{"create network shop", "create load balancer api lb11 in fsn1"})
	assert.Equal(t, []string{"cx23 is sold out in nbg1, so a node of the control plane uses cpx22, the next choice: €5.00 more a month."}, forecast.Warnings)

	w.settle()
	assert.Equal(t, "32", w.Status.Billing.Total.Monthly.String())
	assert.Equal(t, []string{"cx23 is sold out in nbg1, so control-2 uses cpx22, the next choice: €5.00 more a month."}, w.Status.Notes)

	w.add(cloud.Resource{Kind: cloud.Volume, Owner: w.ID, SizeGB: 100})
	w.add(cloud.Resource{Kind: cloud.Volume, SizeGB: 1000})
	w.pass()
	assert.Equal(t, "37", w.Status.Billing.Total.Monthly.String(), "with its own volume only")
}

func TestAPreviewWarnsWhenEveryChoiceIsSoldOut(t *testing.T) {
	spec := clustertest.Spec(t, "controlPlane: {serverTypes: cx33, locations: fsn1}")
	forecast := plan.Foresee(&cluster.Cluster{}, &spec, clustertest.Catalogue("cx33@fsn1"), cloud.Listing{})
	require.Len(t, forecast.Warnings, 1)
	assert.Contains(t, forecast.Warnings[0], "In stock now: cx33 in nbg1/hel1 (€6.00 a month) and cpx32 in fsn1/nbg1/hel1 (€15.00 a month).")
}

func TestAnEditsPreviewListsOnlyWhatChanges(t *testing.T) {
	w := ready(t, "pools: [{name: web}]")
	assert.Empty(t, plan.Foresee(w.Cluster, &w.Spec, w.catalogue, w.listing()).Changes)

	next := clustertest.Spec(t, "pools: [{name: web, count: 2, labels: {a: b}}]\nnetwork: {allow: {api: 192.0.2.1}}")
	assert.Equal(t, []string{
		"update firewall shop allow-lists and rules", "update pool web from 1 to 2 nodes", "update pool web labels, annotations and taints", "create server web-2 cx23 in fsn1",
	}, changes(plan.Foresee(w.Cluster, &next, w.catalogue, w.listing())))
	assert.Len(t, w.Nodes, 2, "the record is not touched")
}

func TestEditsThatCanNeverBeMadeAreRefused(t *testing.T) {
	const web = "pools: [{name: web, count: 2}]\n"
	built, unbuilt := ready(t, web), newWorld(t, web)
	for keys, location := range map[string]string{
		"pools: [{name: web, count: 5, serverTypes: cx33, taints: 'a:NoSchedule'}, {name: more}]\nprotect: true": "",
		"pools: []\ncontrolPlane: {count: 3}\naddons: {cert-manager: {enabled: true}}":                           "",
		web + "network: {pods: 10.50.0.0/16}":                                                                    "network.pods",
		web + "addons: {hcloud-csi: {enabled: false}}":                                                           "addons.hcloud-csi.enabled",
		"pools: [{name: web, count: 99, serverTypes: cx33}]":                                                     "pools[0].count",
	} {
		next := clustertest.Spec(t, keys)
		var locations []string
		for _, problem := range plan.CheckEdit(built.Cluster, &next) {
			locations = append(locations, problem.Location)
		}
		assert.Equal(t, location, strings.Join(locations, " "), keys)
	}
	overseas := clustertest.Spec(t, "controlPlane: {locations: ash}")
	assert.ErrorContains(t, plan.CheckZone(unbuilt.Cluster, &overseas, unbuilt.catalogue).Err(), "Use fsn1, nbg1 or hel1.")
}
