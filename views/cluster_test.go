package views

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/a-h/templ"
	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
)

func TestTextFromUsersAndMachinesStaysText(t *testing.T) {
	const markup = `"><marquee></hx-partial></textarea></pre>`
	c := Cluster{Cluster: &cluster.Cluster{
		Spec: cluster.Spec{Name: "shop", SSHKeys: []string{markup}}, CreatedBy: markup,
		Status: cluster.Status{
			Phase: cluster.Blocked, Message: markup, Notes: []string{markup},
			Blocks: []cluster.Block{{Step: markup, Message: markup, Advice: markup, Log: []string{markup}}},
		},
	}}
	pages := []templ.Component{
		Clusters(Page{}, ClusterList{All: []Cluster{c}}, ""),
		DeletePage(Page{}, &Deletion{Cluster: c, Volumes: []Volume{{Name: markup}}, Typed: markup}),
		EditorForm(Page{}, &Editor{InYAML: true, YAML: markup}),
		LogUpdate([]cluster.LogLine{{Text: markup}}),
	}
	for _, tab := range Tabs() {
		pages = append(pages, ClusterPage(Page{User: markup}, c, tab, nil))
	}
	for _, view := range pages {
		page := draw(t, view)
		assert.Contains(t, textOf(page), markup)
		for n := range page.Descendants() {
			assert.NotEqual(t, "marquee", n.Data)
		}
	}
}

func TestTheListIsFilteredAndPaged(t *testing.T) {
	var list ClusterList
	for i := range 60 {
		list.All = append(list.All, Cluster{Cluster: &cluster.Cluster{
			Spec:   cluster.Spec{Name: fmt.Sprintf("shop-%02d", i)},
			Status: cluster.Status{Phase: either(i%2 == 0, cluster.Ready, cluster.Blocked)},
		}})
	}
	list.Filter = Filter{Phase: cluster.Ready, Page: 9}
	last := list.page()
	assert.Len(t, last.rows, 5)
	assert.Equal(t, []string{"Page 2 of 2", "/clusters?phase=Ready", ""}, []string{last.position(), last.turned(-1), last.turned(1)})
	assert.Contains(t, textOf(draw(t, Clusters(Page{}, list, ""))), "30 clusters")

	list.Filter = Filter{Search: " SHOP-1", Page: 1}
	assert.Len(t, list.page().rows, 10)
}

func TestResilienceCountsTheServersThatAreReadyNow(t *testing.T) {
	for ready, want := range map[int]string{
		5: "Survives the loss of 2 servers", 4: "Survives the loss of 1 server", 3: "Cannot lose another server", 2: "No majority is known to be ready",
	} {
		c := Cluster{Cluster: &cluster.Cluster{SettledGeneration: 1}}
		c.Spec.ControlPlane.Count = new(5)
		for i := range 5 {
			c.Nodes = append(c.Nodes, cluster.Node{Pool: cluster.ControlPool, Phase: either(i < ready, cluster.NodeReady, cluster.NodeNotReady)})
		}
		assert.Equal(t, want, c.resilience())
	}
}

func TestAStageIsDrawnWhereItFellInTheOperation(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(1e9+seconds, 0) }
	c := Cluster{Cluster: &cluster.Cluster{Status: cluster.Status{Operation: cluster.Operation{StartedAt: at(0), EndedAt: at(200)}}}}
	assert.Equal(t, bar{lookGood, "done", "25.0%", "35.0%", "1 min 10 s"}, c.bar(cluster.Stage{StartedAt: at(50), EndedAt: at(120)}))
	assert.Equal(t, bar{look: lookIdle, state: "waiting"}, c.bar(cluster.Stage{}))
}

func TestDeletingAsksAboutVolumesUnlessThereAreKnownToBeNone(t *testing.T) {
	asks := func(d Deletion) bool {
		d.Cluster = Cluster{Cluster: &cluster.Cluster{}}
		return strings.Contains(textOf(draw(t, DeletePage(Page{}, &d))), "Keep the volumes")
	}
	assert.False(t, asks(Deletion{}))
	assert.True(t, asks(Deletion{Unknown: true}))
	assert.True(t, asks(Deletion{Volumes: []Volume{{Name: "pvc-1"}}}))
}
