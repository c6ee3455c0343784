package sandboxed

import (
	"crypto/ed25519"
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

const loneServer = oneServer + "pools: []\n" + noCloudToken

// reviewWorld is a world whose k3yard has been restored.
type reviewWorld struct {
	*world
	reviewer *scenario.Client
}

func (w *world) backUpK3yard() string {
	w.t.Helper()
	file := filepath.Join(w.t.TempDir(), "k3yard.backup")
	require.NoError(w.t, w.k3yard.BackUpTo(w.ctx, file))
	return file
}

func (w *world) restoreK3yard(backup string) reviewWorld {
	w.t.Helper()
	require.NoError(w.t, w.k3yard.MoveTo(w.ctx, w.t.TempDir(), backup))
	_, reviewer, err := w.k3yard.Reviewer(w.ctx, 1)
	require.NoError(w.t, err)
	return reviewWorld{w, reviewer}
}

func (w reviewWorld) decide(path, body string, want int) (answer json.RawMessage) {
	w.t.Helper()
	reply := must(w.reviewer.Send(w.ctx, http.MethodPost, "/api/v1/review"+path, nil, []byte(body)))(w.world)
	require.Equal(w.t, want, reply.Status, "%s", reply.Body)
	return reply.Body
}

// requireOutcome also checks the kinds of a cluster's differences, one for each.
func (w reviewWorld) requireOutcome(name, outcome string, kinds ...string) scenario.ReviewedCluster {
	w.t.Helper()
	clusters := must(w.reviewer.Review(w.ctx))(w.world).Clusters
	i := slices.IndexFunc(clusters, func(c scenario.ReviewedCluster) bool { return c.Name == name })
	require.GreaterOrEqual(w.t, i, 0, "%s should wait", name)
	c := clusters[i]
	require.Equal(w.t, outcome, c.Outcome, "%v", c.Differences)
	assert.ElementsMatch(w.t, kinds, each(c.Differences, func(d struct{ Kind, Text string }) string { return d.Kind }), "%v", c.Differences)
	return c
}

func (w reviewWorld) reopenForBootstrapToken() {
	w.t.Helper()
	for _, token := range must(w.reviewer.Review(w.ctx))(w.world).Access.Tokens {
		if token.Name == "bootstrap" {
			w.decide("/access", `{"tokens": ["`+token.ID+`"]}`, http.StatusOK)
		}
	}
}

func (w reviewWorld) confirmHostKey(key scenario.PresentedKey) {
	w.t.Helper()
	atConsole, _, _, _, err := ssh.ParseAuthorizedKey([]byte(w.shell(key.Machine, "cat /etc/ssh/ssh_host_ed25519_key.pub")))
	require.NoError(w.t, err)
	w.decide("/clusters/shop/host-keys", `{"machine": "`+key.Machine+`", "fingerprint": "SHA256:another"}`, http.StatusConflict)
	w.decide("/clusters/shop/host-keys", `{"machine": "`+key.Machine+`", "fingerprint": "`+ssh.FingerprintSHA256(atConsole)+`"}`, http.StatusNoContent)
}

func (w *world) replaceAndSettle(node string) cluster {
	w.t.Helper()
	require.NoError(w.t, w.k3yard.AskOfNode(w.ctx, shop, node, "replace"))
	return w.await("a successor", func(c cluster) bool {
		return c.Status.Phase == "Ready" && !slices.Contains(w.names(hetzner.Servers), node)
	})
}

func (w *world) keyOf(comment string) string {
	public, _, err := ed25519.GenerateKey(nil)
	require.NoError(w.t, err)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(public))(w)))) + " " + comment
}

func TestABackupIsRestoredIntoAnEmptyFolderAndItsClusterScaled(t *testing.T) {
	old := start(t)
	kept, dropped := old.keyOf("kept"), old.keyOf("dropped")
	before := old.create(oneServer + oneWorker + "sshKeys: [" + kept + ", " + dropped + "]")
	w := old.restoreK3yard(old.backUpK3yard())

	keys := w.requireOutcome(shop, "matches").SSHKeys
	require.Equal(t, "kept", keys[0].Comment)
	assert.JSONEq(t, `{"resumed": ["shop"]}`, string(w.decide("/resume", `{"sshKeys": ["`+keys[0].Fingerprint+`"]}`, http.StatusOK)))
	w.reopenForBootstrapToken()
	assert.False(t, must(w.k3yard.Review(w.ctx))(old).Open)
	w.awaitEdited()
	authorized := w.shell(before.worker().Name, "cat /root/.ssh/authorized_keys*")
	assert.Contains(t, authorized, kept)
	assert.NotContains(t, authorized, dropped)

	after := w.editTo(oneServer+workers(2), 0)
	assert.Equal(t, before.ID, after.ID)
	assert.Subset(t, after.nodeNames(), before.nodeNames())
	assert.ElementsMatch(t, after.nodeNames(), must(w.shopKubectl().ReadyNodes(w.ctx))(old))
	assert.Len(t, after.pool("web"), 2)
}

func TestAStaleBackupDeletesNothingAndRevivesNoAccess(t *testing.T) {
	old := start(t)
	old.putNamed("blog", loneServer)
	first := old.create(threeServers + oneWorker)
	old.awaitNamed("blog", inPhase("Ready"))
	tokenID, revoked, err := old.k3yard.TeamToken(old.ctx, "default", "ci", "owner")
	require.NoError(t, err)
	backup := old.backUpK3yard()

	later := old.putNamed("later", loneServer)
	require.NoError(t, old.k3yard.DeleteCluster(old.ctx, "blog"))
	old.call(http.MethodDelete, "/teams/default/tokens/"+tokenID, nil, http.StatusNoContent, nil)
	old.put(threeServers + workers(2))
	old.awaitEdited()
	actual := old.replaceAndSettle(first.server().Name)
	require.NoError(t, old.k3yard.WaitGone(old.ctx, "blog"))
	old.awaitNamed("later", inPhase("Ready"))
	uid := old.kubeNode(first.worker().Name).UID
	old.k3yard.Kill()
	servers, changes := old.names(hetzner.Servers), old.calls(mutating)

	w := old.restoreK3yard(backup)
	w.requireOutcome("blog", "held", "cluster-gone")
	w.restart()
	assert.Equal(t, http.StatusServiceUnavailable, scenario.StatusOf(w.reviewer.Call(w.ctx, http.MethodGet, "/review", nil, http.StatusOK, nil)), "an earlier start's token")
	_, w.reviewer, err = w.k3yard.Reviewer(w.ctx, 2)
	require.NoError(t, err)
	_, err = revoked.Cluster(w.ctx, shop)
	require.ErrorContains(t, err, "restored from a backup")
	_, err = w.reviewer.Cluster(w.ctx, shop)
	assert.Equal(t, http.StatusUnauthorized, scenario.StatusOf(err), "the review's token is for the review alone")

	w.requireOutcome(shop, "differs", "machine-gone", "machine-added", "machine-added", "size")
	accounts := must(w.reviewer.Review(w.ctx))(old).Accounts
	require.Len(t, accounts, 1)
	assert.Equal(t, []struct{ ID string }{{later.ID}}, accounts[0].UnknownClusters)
	assert.JSONEq(t, `{"resumed": []}`, string(w.decide("/resume", "{}", http.StatusOK)))
	w.decide("/clusters/blog/resume", `{"paused": true}`, http.StatusConflict)
	w.decide("/clusters/shop/forget?confirm=shop", "", http.StatusConflict)
	assert.Equal(t, changes, w.calls(mutating), "changes in the cloud before the review")

	w.decide("/clusters/shop/resume", "{}", http.StatusAccepted)
	w.reopenForBootstrapToken()
	resumed := w.awaitEdited()
	assert.ElementsMatch(t, actual.nodeNames(), resumed.nodeNames())
	assert.Equal(t, uid, w.kubeNode(first.worker().Name).UID, "it should be the same cluster")
	_, err = revoked.Cluster(w.ctx, shop)
	assert.Equal(t, http.StatusUnauthorized, scenario.StatusOf(err))
	w.refused(http.MethodPost, "/clusters/blog/retry", nil, http.StatusConflict)
	w.call(http.MethodPost, "/review/clusters/blog/forget?confirm=blog", nil, http.StatusNoContent, nil)
	assert.ElementsMatch(t, servers, w.names(hetzner.Servers))
	assert.Equal(t, changes, w.calls(mutating), "changes in the cloud after the review")

	for _, name := range resumed.nodeNames() {
		assert.NotEmpty(t, must(w.k3yard.NodeLog(w.ctx, shop, name))(old), "k3yard should get into %s", name)
	}
}

func TestAClusterFoundedSinceTheBackupIsAdoptedOnAConfirmedHostKey(t *testing.T) {
	old := start(t)
	old.disturb(hetzner.RequestFault{Effect: hetzner.Refuse, Method: http.MethodPost, Path: pathOf(hetzner.Networks), Count: -1})
	old.put(oneServer + oneWorker + noCloudToken + "network: {nat: {enabled: true}}")
	old.ask("pause")
	backup := old.backUpK3yard()
	old.project.Clear()
	old.ask("retry")
	actual := old.awaitPhase("Ready")
	orders := old.calls(serverOrder)

	w := old.restoreK3yard(backup)
	w.decide("/clusters/shop/forget?confirm=shop", "", http.StatusConflict)
	keys := w.requireOutcome(shop, "held", "founding").HostKeys
	require.Len(t, keys, 1, "only the NAT machine can be reached")
	w.decide("/clusters/shop/resume", `{"paused": true}`, http.StatusConflict)
	w.confirmHostKey(keys[0])
	w.decide("/clusters/shop/resume", "{}", http.StatusAccepted)
	w.reopenForBootstrapToken()
	assert.True(t, w.get().Status.Paused, "as it was in the backup")
	w.ask("retry")
	assert.ElementsMatch(t, actual.nodeNames(), w.awaitEdited().nodeNames())
	assert.Equal(t, orders, w.calls(serverOrder))
}

func TestARestoredClusterBehindAClosedFirewallKeepsItsKeys(t *testing.T) {
	old := start(t)
	old.disturb(hetzner.RequestFault{Effect: hetzner.Refuse, Method: http.MethodPost, Path: pathOf(hetzner.Networks), Count: -1})
	old.put(oneServer + noCloudToken)
	backup := old.backUpK3yard()
	old.project.Clear()
	old.ask("retry")
	old.awaitPhase("Ready")
	old.k3yard.Kill()
	old.finish(got(old.console().Firewall.SetRules(old.ctx, old.soleFirewall(), hcloud.FirewallSetRulesOpts{Rules: []hcloud.FirewallRule{{
		Direction: hcloud.FirewallRuleDirectionIn, Protocol: hcloud.FirewallRuleProtocolICMP, SourceIPs: old.soleFirewall().Rules[0].SourceIPs,
	}}}))(old)...)

	w := old.restoreK3yard(backup)
	require.Empty(t, w.requireOutcome(shop, "held", "founding").HostKeys)
	w.decide("/clusters/shop/forget?confirm=shop", "", http.StatusConflict)
}

func TestHostsLeasedOrReleasedSinceTheBackupAreReportedAndLeftAlone(t *testing.T) {
	r := startRack(t)
	r.stock(plainHosts("ash", "birch", "cedar")...)
	r.create(onHosts("ash", "birch"))
	backup := r.backUpK3yard()
	r.change(onHosts("ash", "cedar"), "birch")
	before := r.config("cedar")

	w := r.restoreK3yard(backup)
	w.requireOutcome(shop, "needs-pause", "machine-gone", "node-unknown", "work")
	w.decide("/clusters/shop/resume", "{}", http.StatusConflict)
	w.decide("/clusters/shop/resume", `{"paused": true}`, http.StatusAccepted)
	w.reopenForBootstrapToken()
	c := w.await("the record to be taken up", func(c cluster) bool { return strings.HasPrefix(c.Status.Message, "Paused. ") })
	assert.Equal(t, []string{"ash"}, c.nodeNames())
	assert.Equal(t, before, r.config("cedar"))
}
