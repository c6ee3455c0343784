package views

import (
	"testing"

	"github.com/a-h/templ"
	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
)

func TestWhatANodeSaysStaysText(t *testing.T) {
	const markup = `"><marquee></hx-partial></pre>`
	c := Cluster{Cluster: &cluster.Cluster{}, MayChange: true, Allows: func(string, cluster.NodeAction) bool { return true }}
	list := []string{markup}
	for _, view := range []templ.Component{
		NodePage(Page{}, Node{Cluster: c, Trouble: markup}),
		NodePage(Page{}, Node{Cluster: c, Log: NodeLog{Read: true, Text: markup}}),
		NodePage(Page{}, Node{Cluster: c, Detail: &cluster.NodeDetail{Conditions: []cluster.NodeCondition{{Message: markup}}, OSImage: markup}}),
		ProposalPage(Page{}, Proposal{Cluster: c, Consequences: cluster.Consequences{Effects: list, Warnings: list, Pods: list, Volumes: list}}),
	} {
		page := draw(t, view)
		assert.Contains(t, textOf(page), markup)
		for n := range page.Descendants() {
			assert.NotEqual(t, "marquee", n.Data)
		}
	}
}

func TestTheOverviewShowsAnUpgradesRouteAndDrift(t *testing.T) {
	c := Cluster{Cluster: &cluster.Cluster{
		Version: "v1.35.9+k3s1", Route: []cluster.Version{"v1.36.5+k3s1"},
		Nodes:  []cluster.Node{{Release: "v1.35.9+k3s1", Version: "v1.35.9"}, {Release: "v1.35.9+k3s1", Version: "v1.34.2+k3s1"}},
		Status: cluster.Status{Drift: []cluster.Drift{{What: "A rule was removed."}}},
	}}
	text := textOf(draw(t, overviewTab(Page{}, c)))
	for _, want := range []string{"Upgrading to v1.36.5+k3s1", "on 1 of 2 nodes", "A rule was removed.", "Not mended"} {
		assert.Contains(t, text, want)
	}
}
