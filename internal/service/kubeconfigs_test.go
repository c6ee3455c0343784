package service

import (
	"context"
	"crypto/x509"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

// accessYard has the Ready cluster shop in the default team, and keeps access.
type accessYard struct{ *yard }

func newAccessYard(t *testing.T) accessYard {
	t.Parallel()
	y := accessYard{newYard(t)}
	_, err := y.apply(y.admin, "{name: shop, account: sandbox, controlPlane: {count: 1}, pools: []}")
	require.NoError(t, err)
	y.awaitShop(func(c *cluster.Cluster) bool { return c.Status.Phase == cluster.Ready })
	kept := make(chan struct{})
	go func() { defer close(kept); y.keepAccess(t.Context()) }()
	t.Cleanup(func() { <-kept })
	return y
}

func (y accessYard) awaitShop(holds func(*cluster.Cluster) bool) {
	y.t.Helper()
	require.Eventually(y.t, func() bool {
		c, err := y.store.Cluster("shop")
		return err == nil && holds(c)
	}, 2*time.Minute, 20*time.Millisecond)
}

func (y accessYard) holder(name string, role team.Role) Actor {
	user := &auth.User{ID: name, Email: name + "@example.com", Roles: team.Memberships{cluster.DefaultTeam: role}}
	require.NoError(y.t, y.store.CreateUser(user))
	actor, err := y.resolve(auth.Holder{UserID: name}, here)
	require.NoError(y.t, err)
	return actor
}

func (y accessYard) alter(actor Actor, change func(*auth.User)) {
	_, err := y.store.UpdateUser(actor.ID, func(user *auth.User) error { change(user); return nil })
	require.NoError(y.t, err)
}

func (y accessYard) personal(actor Actor) (id, token string) {
	issued, err := y.IssueKubeconfig(y.t.Context(), actor, "shop", KubeconfigRequest{})
	require.NoError(y.t, err)
	file, err := clientcmd.Load(issued.File)
	require.NoError(y.t, err)
	return issued.ID, file.AuthInfos["k3yard-shop"].Token
}

func (y accessYard) admit(token string) *Passage {
	passage, err := y.Admit(y.t.Context(), token, "shop", here)
	require.NoError(y.t, err)
	return passage
}

func (y accessYard) send(token, method, path, body string) int {
	request, err := http.NewRequestWithContext(y.t.Context(), method, path, strings.NewReader(body))
	require.NoError(y.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := y.admit(token).RoundTrip(request)
	require.NoError(y.t, err)
	require.NoError(y.t, response.Body.Close())
	return response.StatusCode
}

func TestAnOpenRequestAndADirectGrantEndWithTheHoldersRights(t *testing.T) {
	y := newAccessYard(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	// None of these is announced, as a lapse never is.
	for name, c := range map[string]struct {
		change func(*auth.User)
		want   Kind
	}{
		"lowered":  {func(u *auth.User) { u.Roles[cluster.DefaultTeam] = team.Viewer }, Forbidden},
		"removed":  {func(u *auth.User) { u.Roles = nil }, Unauthenticated},
		"disabled": {func(u *auth.User) { u.Disabled = true }, Unauthenticated},
		"lapsed":   {func(u *auth.User) { u.SSO = &auth.Identity{VouchedUntil: now()} }, Unauthenticated},
	} {
		owner := y.holder(name, team.Owner)
		_, token := y.personal(owner)
		_, err := y.IssueKubeconfig(ctx, owner, "shop", KubeconfigRequest{Type: Direct})
		require.NoError(t, err)
		passage := y.admit(token)
		y.alter(owner, c.change)
		assert.Equal(t, c.want, kindOf(passage.AwaitEnd(ctx)), name)
		y.awaitShop(func(c *cluster.Cluster) bool { return len(c.Grants) == 0 })
	}

	require.NoError(t, y.forgetDeadKubeconfigs())
	left, err := y.store.Kubeconfigs()
	require.NoError(t, err)
	var holders []string
	for _, k := range left {
		holders = append(holders, k.Holder.UserID)
	}
	assert.ElementsMatch(t, []string{"lowered", "lapsed"}, holders, "the others do not come back with their holders")
}

func TestACreatorAdministersOnlyWithoutTheTokenOrByLeave(t *testing.T) {
	y := accessYard{newYard(t)}
	creator := y.holder("creator", team.Member)
	level := func(actor Actor, spec cluster.Spec) cluster.Level {
		spec.Team, spec.Account = cluster.DefaultTeam, "sandbox"
		level, err := y.levelIn(actor, &cluster.Cluster{Spec: spec, OwnerID: creator.ID})
		require.NoError(t, err)
		return level
	}
	bare, withToken := cluster.Spec{}, cluster.Spec{Addons: cluster.Addons{CSI: cluster.Addon{Enabled: new(true)}}}
	assert.Equal(t, cluster.AdminLevel, level(creator, bare))
	assert.Equal(t, cluster.EditLevel, level(creator, withToken))
	assert.Equal(t, cluster.EditLevel, level(y.holder("colleague", team.Member), bare))

	_, err := y.store.UpdateAccount("sandbox", func(a *cloud.Account) error { a.CreatorsAdminister = true; return nil })
	require.NoError(t, err)
	assert.Equal(t, cluster.AdminLevel, level(creator, withToken))
	creator.Roles[cluster.DefaultTeam] = team.Viewer
	assert.Equal(t, cluster.ReadLevel, level(creator, bare))
}

func TestWhoMayIssueSeeAndRevokeKubeconfigs(t *testing.T) {
	y, ctx := newAccessYard(t), t.Context()
	viewer, member, owner, outsider := y.holder("viewer", team.Viewer), y.holder("member", team.Member), y.holder("owner", team.Owner), y.holder("outsider", "")
	viewers, token := y.personal(viewer)
	members, _ := y.personal(member)
	seenBy := func(actor Actor) (ids []string) {
		access, err := y.ClusterAccess(ctx, actor, "shop")
		require.NoError(t, err)
		for _, k := range access.Held {
			ids = append(ids, k.ID)
		}
		return ids
	}
	assert.Equal(t, []string{members}, seenBy(member))
	assert.Equal(t, []string{members, viewers}, seenBy(owner))

	assert.Equal(t, Forbidden, kindOf(second(y.IssueKubeconfig(ctx, member, "shop", KubeconfigRequest{Type: Direct}))))
	assert.Equal(t, NotFound, kindOf(second(y.IssueKubeconfig(ctx, outsider, "shop", KubeconfigRequest{}))))
	assert.Equal(t, Conflict, kindOf(second(y.IssueKubeconfigForAll(ctx, outsider, 0))))
	assert.Equal(t, []string{"type"}, locations(second(y.IssueKubeconfig(ctx, owner, "shop", KubeconfigRequest{Type: "root"}))))
	assert.Equal(t, []string{"ttl"}, locations(second(y.IssueKubeconfig(ctx, owner, "shop", KubeconfigRequest{TTL: maxPersonalTTL + 1}))))

	assert.Equal(t, NotFound, kindOf(y.RevokeKubeconfig(ctx, outsider, "shop", viewers)))
	assert.Equal(t, Forbidden, kindOf(y.RevokeKubeconfig(ctx, member, "shop", viewers)))
	require.NoError(t, y.RevokeKubeconfig(ctx, member, "shop", members))
	require.NoError(t, y.RevokeKubeconfig(ctx, owner, "shop", viewers))
	assert.Equal(t, Unauthenticated, kindOf(second(y.Admit(y.t.Context(), token, "shop", here))))
	assert.Empty(t, seenBy(owner))

	_, err := y.apply(y.admin, "{name: blog, account: sandbox, controlPlane: {count: 1}, pools: []}")
	require.NoError(t, err)
	all, err := y.IssueKubeconfigForAll(ctx, viewer, 0)
	require.NoError(t, err)
	file, err := clientcmd.Load(all.File)
	require.NoError(t, err)
	assert.Equal(t, []string{"k3yard-blog", "k3yard-shop"}, slices.Sorted(maps.Keys(file.Contexts)))
	assert.Equal(t, NotFound, kindOf(second(y.Admit(y.t.Context(), file.AuthInfos["k3yard-blog"].Token, "shop", here))))
}

func TestAKubeconfigDoesNotOutliveItsTimeOrItsToken(t *testing.T) {
	y := accessYard{unclaimedYard(t)}
	token := &auth.APIToken{ID: "ci", Admin: true, Expires: now().Truncate(time.Second).Add(time.Hour)}
	require.NoError(t, y.store.Bootstrap("hash", token))
	actor, err := y.tokenActor(token, here)
	require.NoError(t, err)
	expires, err := y.kubeconfigExpiry(actor, KubeconfigRequest{})
	require.NoError(t, err)
	assert.True(t, expires.Equal(token.Expires))

	c, err := y.apply(actor, "{name: shop, account: sandbox}")
	require.NoError(t, err)
	for expires, want := range map[time.Time]Kind{expires: 0, now(): Unauthenticated} {
		_, entry, err := y.issuePersonal(actor, c.Cluster, expires)
		require.NoError(t, err)
		assert.Equal(t, want, kindOf(second(y.Admit(y.t.Context(), entry.Token, "shop", here))))
	}
}

func TestDownloadsWritesAndRefusalsThroughTheGatewayAreAudited(t *testing.T) {
	y := newAccessYard(t)
	member := y.holder("member", team.Member)
	_, token := y.personal(member)
	const configMaps = "/api/v1/namespaces/default/configmaps"
	assert.Equal(t, http.StatusOK, y.send(token, http.MethodGet, configMaps, ""))
	assert.Equal(t, http.StatusCreated, y.send(token, http.MethodPost, configMaps+"?fieldManager=private", `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}`))
	assert.Equal(t, http.StatusForbidden, y.send(token, http.MethodGet, "/api/v1/secrets", ""))

	var trail []audit.Entry
	require.NoError(t, y.store.WalkAudit(0, func(entry *audit.Entry) bool {
		if entry.Actor == member.Name {
			entry.Seq, entry.Time, entry.Actor = 0, time.Time{}, ""
			trail = append(trail, *entry)
		}
		return true
	}))
	require.Len(t, trail, 3)
	assert.Equal(t, []audit.Entry{
		{Action: "kubernetes.read", From: here, Team: "default", Target: "shop", Refused: true, Detail: "403: GET /api/v1/secrets"},
		{Action: "kubernetes.write", From: here, Team: "default", Target: "shop", Detail: "201: POST " + configMaps},
	}, trail[:2])
	assert.Equal(t, issueKubeconfig, trail[2].Action)
	assert.NotContains(t, trail[2].Detail, token)
}

func TestTheGatewaysCertificateNamesItsAddressAndIsRenewed(t *testing.T) {
	y := unclaimedYard(t)
	for _, address := range []string{"", "k3yard.example", "http://k3yard.example", "https://k3yard.example/kube", "https://me@k3yard.example"} {
		require.Error(t, y.SetGatewayURL(address), address)
	}
	require.NoError(t, y.SetGatewayURL("https://k3yard.example:8443/"))
	first, err := y.GatewayCertificate()
	require.NoError(t, err)
	first.Leaf.NotAfter = now().Add(time.Hour)
	renewed, err := y.GatewayCertificate()
	require.NoError(t, err)

	ca, err := y.store.GatewayCA()
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.Cert)
	_, err = renewed.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "k3yard.example", CurrentTime: now().Add(48 * time.Hour)})
	require.NoError(t, err)
}
