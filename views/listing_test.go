package views

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a-h/templ"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/ledger"
)

func TestNodesAreSearchedAndPagedAndTheStreamKeepsToThat(t *testing.T) {
	c := Cluster{Cluster: &cluster.Cluster{ID: "k7", Spec: cluster.Spec{Name: "shop"}, NAT: &cluster.Node{Name: "nat", Role: cluster.RoleNAT}}}
	for i := range 60 {
		c.Nodes = append(c.Nodes, cluster.Node{
			Name: fmt.Sprintf("web-%02d", i), Pool: "web", PrivateIP: netip.AddrFrom4([4]byte{10, 0, 0, byte(100 + i)}),
			Phase: either(i%2 == 0, cluster.NodeReady, cluster.NodeNotReady),
		})
	}
	for search, want := range map[string]int{"": 61, " NOT READY": 30, "10.0.0.159": 1, "nat machine": 1, "db": 0} {
		c.Filter = Filter{Search: search}
		assert.Len(t, c.nodePage().matching, want, search)
	}
	assert.Contains(t, textOf(draw(t, nodesTab(Page{}, Cluster{Cluster: c.Cluster, Filter: Filter{Search: "db"}}))), "No node matches")

	c.Filter = Filter{Search: "pool web", Page: 2}
	second := c.nodePage()
	require.Len(t, second.rows, rowsPerPage)
	assert.Equal(t, "web-25", second.rows[0].Name)
	assert.Equal(t, "/clusters/shop/nodes?q=pool+web", second.turned(-1))
	assert.Equal(t, "/clusters/shop/nodes?page=3&q=pool+web", second.turned(1))
	assert.Equal(t, "/events/clusters/shop/nodes?id=k7&after=0&page=2&q=pool+web", Tab{Slug: "nodes"}.streamURL(c, nil))
}

func TestARequestThatWaitsIsOnTheFirstPage(t *testing.T) {
	var all []Approval
	for range 2 * rowsPerPage {
		all = append(all, Approval{Approval: &ledger.Approval{State: ledger.Rejected}})
	}
	all = append(all, Approval{Approval: &ledger.Approval{State: ledger.Pending}})
	assert.Equal(t, ledger.Pending, approvalPage(all, Filter{}).rows[0].State)
}

func TestManyBlocksAreFoldedAndNoneIsLost(t *testing.T) {
	c := Cluster{Cluster: &cluster.Cluster{}}
	for i := range 10 {
		c.Status.Blocks = append(c.Status.Blocks, cluster.Block{Step: fmt.Sprint("Joining web-", i)})
	}
	open, folded, found := strings.Cut(textOf(draw(t, blockCards(Page{}, c))), "Also blocked")
	require.True(t, found)
	assert.Equal(t, []int{3, 7}, []int{strings.Count(open, "Joining"), strings.Count(folded, "Joining")})
}

func TestOnlyALongListOfNewThingsIsFolded(t *testing.T) {
	changes := slices.Repeat([]Change{{Action: "create"}, {Action: "destroy"}, {Action: "restart"}}, 5)
	for _, group := range groupChanges(changes, false) {
		assert.Equal(t, group.title == "Created", group.folded(), group.title)
	}
	assert.False(t, groupChanges(changes[:1], false)[0].folded())
}

func TestEveryListThatGrowsIsSearchedAndPaged(t *testing.T) {
	for name, list := range map[string]func(rows []string, f Filter) templ.Component{
		"members": func(rows []string, f Filter) templ.Component {
			members := TeamMembers{Filter: f}
			for _, row := range rows {
				members.Members = append(members.Members, Member{Email: row})
			}
			return teamMembers(Page{}, members)
		},
		"kubeconfigs": func(rows []string, f Filter) templ.Component {
			own := OwnKubeconfigs{Clusters: 1, Filter: f}
			for _, row := range rows {
				own.Held = append(own.Held, HeldKubeconfig{Cluster: row})
			}
			return ownKubeconfigsBody(Page{}, own)
		},
		"orphans": func(rows []string, f Filter) templ.Component {
			list := OrphanList{Filter: f}
			for _, row := range rows {
				list.Orphans = append(list.Orphans, Orphan{Resource: cloud.Resource{Kind: cloud.Volume, Name: row}})
			}
			return orphanList(list)
		},
		"history": func(rows []string, f Filter) templ.Component {
			c := Cluster{Cluster: &cluster.Cluster{}, Filter: f}
			for _, row := range rows {
				c.History = append(c.History, &cluster.Revision{By: row, At: time.Now()})
			}
			return historyTab(Page{}, c)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var rows []string
			for i := range rowsPerPage + 1 {
				rows = append(rows, fmt.Sprintf("row-%02d", i))
			}
			shown := func(f Filter) []string {
				text := textOf(draw(t, list(rows, f)))
				return slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return !strings.Contains(text, row) })
			}
			assert.Equal(t, rows[:rowsPerPage], shown(Filter{}))
			assert.Equal(t, rows[rowsPerPage:], shown(Filter{Page: 2}))
			assert.Equal(t, []string{"row-07"}, shown(Filter{Search: "ROW-07"}))
			assert.Contains(t, textOf(draw(t, list(rows, Filter{Search: "nothing"}))), "Show them all")
		})
	}
}
