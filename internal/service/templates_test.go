package service

import (
	"cmp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

const ciTemplate = `
teams: [web]
spec:
  expiresAfter: 2d
  namespaces: [apps]
  network: {allow: {ssh: [0.0.0.0/0]}}
  pools: [{name: workers, count: 2, serverTypes: [cx23], labels: {tier: ci}, taints: ["a:PreferNoSchedule"]}]
allow:
  expiresAfter: {max: 7d}
  pools: {max: 2}
  pools.count: {min: 1, max: 3}
  pools.serverTypes: {values: [cx23, cx33]}
  pools.labels: {}
  controlPlane.locations: {values: [hel1, nbg1]}
`

// specYard has the teams web and data. Only web has the account and the template ci.
type specYard struct {
	*yard
	owner, member, viewer, outsider Actor
}

func newSpecYard(t *testing.T) *specYard {
	t.Helper()
	y := &specYard{yard: newYard(t)}
	for _, name := range []string{"web", "data"} {
		require.NoError(t, y.store.CreateTeam(&team.Team{Name: name, CreatedAt: now()}))
	}
	y.grantTo("web")
	y.owner, y.member = y.someone("owner", team.Memberships{"web": team.Owner}), y.someone("member", team.Memberships{"web": team.Member})
	y.viewer, y.outsider = y.someone("viewer", team.Memberships{"web": team.Viewer}), y.someone("outsider", team.Memberships{"data": team.Owner})
	y.writeTemplate(ciTemplate)
	return y
}

func (y *specYard) someone(id string, roles team.Memberships) Actor {
	require.NoError(y.t, y.store.CreateUser(&auth.User{ID: id, Email: id + "@example.com", Roles: roles}))
	actor, err := y.resolve(auth.Holder{UserID: id}, here)
	require.NoError(y.t, err)
	return actor
}

func (y *specYard) grantTo(teams ...string) {
	require.NoError(y.t, y.GrantAccount(y.t.Context(), y.admin, SandboxAccount, AccountGrant{Teams: teams}))
}

func (y *specYard) writeTemplate(text string) {
	_, _, err := y.SaveTemplate(y.t.Context(), y.admin, "ci", []byte(text))
	require.NoError(y.t, err)
}

func (y *specYard) limitWeb(limits team.Limits) {
	_, err := y.store.UpdateTeam("web", func(t *team.Team) error { t.Limits = limits; return nil })
	require.NoError(y.t, err)
}

const shopSpec = "name: shop\naccount: sandbox\n"

// try previews the cluster shop with those keys.
func (y *specYard) try(actor Actor, keys string) (Preview, error) {
	p, err := y.PreviewCluster(y.t.Context(), actor, y.parse(shopSpec+keys), Precondition{})
	return p, cmp.Or(err, p.Problems.Err())
}

// expect checks each spec for a problem at that one field, or for none.
func (y *specYard) expect(actor Actor, cases map[string]string) {
	y.t.Helper()
	for keys, location := range cases {
		if _, err := y.try(actor, keys); location == "" {
			assert.NoError(y.t, err, keys)
		} else {
			assert.Equal(y.t, []string{location}, locations(err), "%s: %v", keys, err)
		}
	}
}

func (y *specYard) build(actor Actor, keys string) ClusterInfo {
	y.t.Helper()
	c, err := y.apply(actor, shopSpec+keys)
	require.NoError(y.t, err)
	return c
}

func (y *specYard) refusedDeeds() (actions []audit.Action) {
	require.NoError(y.t, y.store.WalkAudit(0, func(e *audit.Entry) bool {
		if e.Refused {
			actions = append(actions, e.Action)
		}
		return true
	}))
	return actions
}

func TestOnlyMembersCreateAndOnlyCreatorsAndOwnersEdit(t *testing.T) {
	y := newSpecYard(t)
	_, err := y.try(y.viewer, "")
	assert.Equal(t, Forbidden, kindOf(err))
	y.expect(y.someone("both", team.Memberships{"web": team.Member, "data": team.Member}), map[string]string{"": "team", "team: web": "", "team: data": "account"})
	y.expect(y.member, map[string]string{"team: data": "team", "team: nobody": "team"})
	assert.Equal(t, "web", y.build(y.member, "").Spec.Team)

	colleague := y.someone("colleague", team.Memberships{"web": team.Member})
	for _, c := range []struct {
		actor Actor
		want  Kind
	}{{y.viewer, Forbidden}, {colleague, Forbidden}, {y.outsider, NotFound}} {
		_, err = y.try(c.actor, "")
		assert.Equal(t, c.want, kindOf(err), c.actor.Name)
	}
	y.expect(y.owner, map[string]string{"": ""})
	y.expect(y.admin, map[string]string{"team: data": "team"})
	assert.Empty(t, y.refusedDeeds(), "a preview leaves no trace")

	_, err = y.apply(colleague, shopSpec)
	require.Error(t, err)
	_, err = y.apply(y.member, shopSpec+"namespaces: [mine]")
	require.Error(t, err)
	assert.Equal(t, []audit.Action{"cluster.edit", "cluster.edit"}, y.refusedDeeds())
}

func TestAnAccountThatWasNotGrantedDoesNotExist(t *testing.T) {
	y := newSpecYard(t)
	p, err := y.try(y.outsider, "pools: [{name: a, serverTypes: [none]}]")
	require.EqualError(t, err, `line 2: account: There is no cloud account "sandbox". An admin has to grant the team one first.`)
	assert.False(t, p.Priced)

	p, err = y.try(y.admin, "team: data")
	require.NoError(t, err)
	assert.Contains(t, p.Warnings[len(p.Warnings)-1], "not granted to team data")

	y.build(y.owner, "protect: true")
	y.grantTo("data")
	y.expect(y.owner, map[string]string{"pools: [{name: more}]": "account", "protect: false": ""})
}

func TestAMemberSetsOnlyTheAllowList(t *testing.T) {
	y := newSpecYard(t)
	y.expect(y.member, map[string]string{
		"template: production\nprotect: true\naddons: {cert-manager: {enabled: true}}":        "",
		"pools: [{name: a, count: 4, serverTypes: cx33, locations: hel1, labels: {tier: a}}]": "",
		"network: {range: 10.0.0.0/16}":                                 "",
		"network: {range: 10.1.0.0/16}":                                 "network.range",
		"pools: [{name: a, annotations: {a: b}}]":                       "pools[0].annotations",
		"controlPlane: {labels: {node-restriction.kubernetes.io/x: y}}": "controlPlane.labels.node-restriction.kubernetes.io/x",
		"kubernetes: {version: v1.24.17+k3s1}":                          "kubernetes.version",
	})
	y.limitWeb(team.Limits{MaxLifetime: time.Hour})
	y.expect(y.member, map[string]string{"protect: true": "protect"})
}

func TestAMembersEditKeepsWhatAnOwnerSet(t *testing.T) {
	y := newSpecYard(t)
	const noToken = "addons: {hcloud-ccm: {enabled: false}, hcloud-csi: {enabled: false}}\n"
	y.build(y.member, noToken+"template: development")
	y.build(y.owner, noToken+"template: development\nprotect: true\nnamespaces: [apps]\npools: [{name: workers, annotations: {a: b}}]")

	spec := y.build(y.member, noToken+"pools: [{name: workers, count: 3}]").Spec
	assert.Equal(t, []string{"apps"}, spec.Namespaces)
	assert.Equal(t, map[string]string{"a": "b"}, spec.Pools[0].Annotations)
	assert.True(t, spec.Protected())
	const pools = "pools: [{name: workers, count: 3}]\n"
	y.expect(y.member, map[string]string{
		noToken + pools + "protect: false": "protect", noToken + pools + "namespaces: []": "namespaces",
		// The creator administers a cluster that holds no token, and must not bring one in.
		pools + "addons: {hcloud-ccm: {enabled: false}}": "addons.hcloud-csi.enabled",
	})
}

func TestATemplateFillsInAndBoundsASpec(t *testing.T) {
	y := newSpecYard(t)
	p, err := y.try(y.member, "template: ci\npools: [{name: workers, labels: {}}, {name: more}]")
	require.NoError(t, err)
	assert.Equal(t, []string{"apps"}, p.Spec.Namespaces)
	assert.Equal(t, []string{"hel1"}, p.Spec.ControlPlane.Locations)
	assert.Empty(t, p.Spec.Pools[0].Labels)
	assert.Equal(t, []string{"a:PreferNoSchedule"}, p.Spec.Pools[1].Taints, "a new pool gets the locked fields of the first")

	again, err := y.PreviewCluster(t.Context(), y.member, cluster.Document{Spec: p.Spec.Explicit()}, Precondition{})
	require.NoError(t, cmp.Or(err, again.Problems.Err()))
	assert.Equal(t, p.Spec.Clone(), again.Spec.Clone(), "an approval checks the filled spec once more")

	cases := map[string]string{
		"template: ci\npools: [{name: workers, count: 4}]":                   "pools[0].count",
		"template: ci\npools: [{name: workers, serverTypes: [cx23, cpx22]}]": "pools[0].serverTypes",
		"template: ci\npools: [{name: a}, {name: b}, {name: c}]":             "pools",
		"template: ci\npools: [{name: workers, taints: []}]":                 "pools[0].taints",
		"template: ci\ncontrolPlane: {count: 3}":                             "controlPlane.count",
		"template: ci\ncontrolPlane: {locations: fsn1}":                      "controlPlane.locations",
		"template: ci\nkubernetes: {version: v1.34}":                         "kubernetes.version",
		"template: ci\nexpiresAfter: 8d":                                     "expiresAfter",
		"template: ci\nexpiresAfter: never":                                  "expiresAfter",
		"template: ci\nprotect: true":                                        "protect",
	}
	y.expect(y.member, cases)
	for keys := range cases {
		y.expect(y.owner, map[string]string{keys: ""})
	}
	y.limitWeb(team.Limits{TemplatesOnly: true, Templates: []string{"ci"}})
	y.expect(y.owner, cases)
	y.expect(y.owner, map[string]string{"": "template", "template: production": "template", "template: ci": ""})
	y.expect(y.admin, map[string]string{"team: web": ""})
}

func TestALaterChangeOfATemplateSparesUntouchedFields(t *testing.T) {
	y := newSpecYard(t)
	y.limitWeb(team.Limits{TemplatesOnly: true})
	made := y.build(y.member, "template: ci")
	y.expect(y.member, map[string]string{"pools: [{name: workers, count: 4}]": "pools[0].count", "template: development": "template"})

	y.writeTemplate("{spec: {controlPlane: {count: 3}, pools: [{name: other, count: 5}]}, allow: {pools.count: {min: 5}}}")
	assert.Equal(t, made.Generation, y.build(y.member, "template: ci").Generation)
	y.expect(y.member, map[string]string{"pools: [{name: workers, count: 3}]": "pools[0].count", "pools: [{name: workers, count: 5}]": ""})

	require.NoError(t, y.DeleteTemplate(t.Context(), y.admin, "ci"))
	assert.Equal(t, made.Generation, y.build(y.member, "template: ci").Generation)
	y.expect(y.member, map[string]string{"pools: [{name: workers, count: 5}]": "pools[0].count"})
}

func TestALimitedTokenTakesItsTemplate(t *testing.T) {
	y := newSpecYard(t)
	token := &auth.APIToken{ID: "ci", Name: "ci", Team: "web", Role: team.Owner, Template: "ci"}
	actor, err := y.tokenActor(token, here)
	require.NoError(t, err)
	y.expect(actor, map[string]string{"template: production": "template", "controlPlane: {count: 3}": "controlPlane.count"})
	assert.Equal(t, "ci", y.build(actor, "").Spec.Template)
	names, err := y.TemplateNames(t.Context(), actor)
	require.NoError(t, err)
	assert.Equal(t, []string{"ci"}, names)
}

func TestOnlyAnAdminWritesTemplatesAndOnlyTheirTeamsSeeThem(t *testing.T) {
	y := newSpecYard(t)
	ctx := t.Context()
	_, err := y.Template(ctx, y.outsider, "ci")
	assert.Equal(t, NotFound, kindOf(err))
	y.grantTo("web", "data")
	y.expect(y.outsider, map[string]string{"template: ci": "template"})
	_, err = y.try(y.outsider, "template: other")
	require.ErrorContains(t, err, "Use single-node, development or production.")

	y.writeTemplate("teams: [web, data]")
	seen, err := y.Template(ctx, y.outsider, "ci")
	require.NoError(t, err)
	assert.Equal(t, []string{"data"}, seen.Teams)
	assert.Empty(t, seen.Source)

	_, _, err = y.SaveTemplate(ctx, y.owner, "ci", []byte("{}"))
	assert.Equal(t, Forbidden, kindOf(err))
	assert.Equal(t, Forbidden, kindOf(y.DeleteTemplate(ctx, y.owner, "ci")))
	assert.Equal(t, Conflict, kindOf(y.DeleteTemplate(ctx, y.admin, "production")))
	_, _, err = y.SaveTemplate(ctx, y.admin, "", []byte("name: ci"))
	assert.Equal(t, []string{"name"}, locations(err))
}

func TestAnOfflineCheckLeavesAStoredTemplateToTheServer(t *testing.T) {
	doc, err := cluster.Parse([]byte(shopSpec + "template: ci\n"))
	require.NoError(t, err)
	spec, problems := CheckOffline(&doc)
	require.Empty(t, problems)
	text, err := spec.YAML()
	require.NoError(t, err)
	assert.YAMLEq(t, shopSpec+"template: ci", string(text))
}
