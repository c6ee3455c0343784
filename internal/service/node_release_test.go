package service

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/team"
)

func (r rack) awaitShop(met func(*cluster.Cluster) bool) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(t *assert.CollectT) {
		c, err := r.store.Cluster("shop")
		require.NoError(t, err)
		assert.True(t, met(c), "%s: %s", c.Status.Phase, c.Status.Message)
	}, 2*time.Minute, 20*time.Millisecond)
}

func (r rack) buildShop(rest string) {
	r.t.Helper()
	require.NoError(r.t, second(r.apply(r.admin, onRack(rest))))
	r.awaitShop(func(c *cluster.Cluster) bool { return c.Status.Phase == cluster.Ready })
}

func offersToForget(node string) func(*cluster.Cluster) bool {
	return func(c *cluster.Cluster) bool {
		return slices.ContainsFunc(c.Status.Blocks, func(b cluster.Block) bool { return b.Node == node && b.Offer == cluster.ForgetHost })
	}
}

func TestAHostThatHoldsUpADeletionCanBeForgotten(t *testing.T) {
	r, ctx := stockedRack(t, "a", "b"), t.Context()
	r.buildShop("controlPlane: {hosts: [a]}, pools: [{name: web, hosts: [b]}]")
	forget := NodeRequest{Node: "b", Action: cluster.ForgetNode}
	require.ErrorContains(t, r.ActOnNode(ctx, r.admin, "shop", forget), "b is still wanted")

	require.NoError(t, r.box.Hosts().ChangeHostKey("b"))
	require.NoError(t, r.DeleteCluster(ctx, r.admin, "shop", cluster.DeleteVolumes))
	r.awaitShop(offersToForget("b"))
	consequences, err := r.PreviewNodeAction(ctx, r.admin, "shop", "b", cluster.ForgetNode)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(consequences.Warnings, " "), "k3s stays on the host")
	assert.Equal(t, Forbidden, kindOf(r.ActOnNode(ctx, r.spender("member", cluster.DefaultTeam, team.Member), "shop", forget)))

	require.NoError(t, r.ActOnNode(ctx, r.admin, "shop", forget))
	require.Eventually(t, func() bool { return kindOf(second(r.Cluster(ctx, r.admin, "shop"))) == NotFound }, time.Minute, 20*time.Millisecond)
	host, err := r.store.Host(rackAccount, "b")
	require.NoError(t, err)
	assert.NotNil(t, host.Unclean)
	farewells, err := r.Farewells(ctx, r.admin)
	require.NoError(t, err)
	require.Len(t, farewells, 1)
	require.Len(t, farewells[0].Left, 1)
	assert.Equal(t, "b", farewells[0].Left[0].Name)
	var refused []bool
	for _, entry := range r.trailOf("cluster.forget-node") {
		refused = append(refused, entry.Refused)
	}
	assert.ElementsMatch(t, []bool{true, true, false}, refused)
}

func TestOnlyAHostThatTheSpecDoesNotNameIsReplacedAndOnlyByAFreeOne(t *testing.T) {
	r, ctx := stockedRack(t, "a", "b"), t.Context()
	r.buildShop("controlPlane: {hosts: [a]}, pools: [{name: web, count: 1}]")
	c, err := r.Cluster(ctx, r.admin, "shop")
	require.NoError(t, err)
	assert.Equal(t, []bool{false, true}, []bool{c.Allows("a", cluster.ReplaceNode), c.Allows("b", cluster.ReplaceNode)})
	replace := NodeRequest{Node: "b", Action: cluster.ReplaceNode}
	require.ErrorContains(t, r.ActOnNode(ctx, r.admin, "shop", replace), "Another host has to join before b can leave")

	r.addTrusted(machine.HostOptions{Name: "c"})
	consequences, err := r.PreviewNodeAction(ctx, r.admin, "shop", "b", cluster.ReplaceNode)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(consequences.Effects, " "), "Host b is released")
	assert.NotRegexp(t, "bill|destroy|order", strings.Join(consequences.Effects, " "))
	require.NoError(t, r.ActOnNode(ctx, r.admin, "shop", replace))
	r.awaitStates(rackAccount, inventory.StateInUse, inventory.StateFree, inventory.StateInUse)
}

func TestADirectKubeconfigHasAContextForEachServer(t *testing.T) {
	r := stockedRack(t, "a", "b", "c")
	r.buildShop("controlPlane: {hosts: [a, b, c]}")
	issued, err := r.IssueKubeconfig(t.Context(), r.admin, "shop", KubeconfigRequest{Type: Direct})
	require.NoError(t, err)
	var file struct {
		Current  string `yaml:"current-context"`
		Clusters []struct {
			Name    string
			Cluster struct{ Server string }
		}
	}
	require.NoError(t, yaml.Unmarshal(issued.File, &file))

	servers := map[string]string{}
	for _, entry := range file.Clusters {
		servers[entry.Name] = entry.Cluster.Server
	}
	at := func(host string) string { return "https://" + r.simulated(host).Address.String() + ":6443" }
	assert.Equal(t, map[string]string{"k3yard-shop.direct": at("a"), "k3yard-shop.direct.b": at("b"), "k3yard-shop.direct.c": at("c")}, servers)
	assert.Equal(t, "k3yard-shop.direct", file.Current)
}

func TestDeletingAsksAboutLocalVolumesWhileKubernetesCannotBeSeen(t *testing.T) {
	r, ctx := stockedRack(t, "a"), t.Context()
	r.buildShop("pools: []")
	preview, err := r.PreviewDeletion(ctx, r.admin, "shop")
	require.NoError(t, err)
	require.Len(t, preview.Goes, 1)
	assert.Equal(t, []any{"a", false}, []any{preview.Goes[0].Host, preview.Unknown})

	require.NoError(t, r.box.Hosts().PowerOff("a"))
	err = r.DeleteCluster(ctx, r.admin, "shop", "")
	assert.Equal(t, []string{"volumes"}, locations(err))
	assert.ErrorContains(t, err, "may hold local volumes")
}

func TestARestoreSaysWhatAGivenUpHostNeeds(t *testing.T) {
	server := Server{Host: "a", Named: true}
	server.Name = "one"
	assert.Contains(t, server.fate(), "name another in its place")
	server.Named = false
	assert.Contains(t, server.fate(), "A free host of the account takes its place")
	for _, option := range advise([]Server{server}, []cluster.Snapshot{{ID: "x", Storage: "main", Key: "x"}}).Options {
		assert.NotRegexp(t, "deleted|console", option.Advice)
	}
}

func TestAnAccountOfHostsHasCredentialsToRotateAndNoToken(t *testing.T) {
	r := stockedRack(t, "a", "b")
	user, err := r.store.User(r.admin.ID)
	require.NoError(t, err)
	require.NoError(t, r.store.CreateAccount(&cloud.Account{Name: "main", Provider: cluster.Hetzner}, &cloud.Credentials{}))
	r.record(r.admin, audit.Entry{Action: "account.add", Target: "main"})

	exposed, err := r.exposures(user, &Departure{Altogether: true}, nil)
	require.NoError(t, err)
	assert.Equal(t, []auth.Exposure{
		{Kind: auth.CloudToken, Name: "main", Why: "They set it."},
		{Kind: auth.HostCredentials, Name: rackAccount, Why: "They added or changed hosts there."},
	}, exposed)
}
