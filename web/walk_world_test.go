package web

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/auth"
	"github.com/k3yard/k3yard/internal/cloud/providers"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/engine"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/store"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/web/api"
)

// marker is in the name of everything that is the walked team's.
const marker = "zebra"

// The people of the walk. The outsider owns another team, and the creator is the member whose cluster it is.
const anonymous, outsider, viewer, member, creator, owner, administrator = "anonymous", "outsider", "viewer", "member", "creator", "owner", "admin"

var walkers = []string{anonymous, outsider, viewer, member, creator, owner, administrator}

// company is an installation with two teams, one of which has one of everything.
type company struct {
	*Server
	t  *testing.T
	db *store.Store
	// sessions and tokens are by person. things fills the {holes} of a request.
	sessions, tokens, things map[string]string
	actors                   map[string]service.Actor
}

func newCompany(t *testing.T, box *sandboxtest.Server) *company {
	t.Helper()
	db, err := store.Open(t.TempDir(), "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	log, broker := slog.New(slog.DiscardHandler), new(events.Broker)
	connect := providers.Connector(db)
	eng := engine.New(db, broker, connect, log)
	t.Cleanup(eng.Close)
	require.NoError(t, eng.Resume())
	svc := service.New(db, eng, broker, connect, log)
	require.NoError(t, svc.SetGatewayURL("https://127.0.0.1:8443"))
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(receiver.Close)

	c := &company{
		Server: New(svc, Options{API: api.New(svc, log), Log: log}), t: t, db: db,
		sessions: map[string]string{}, tokens: map[string]string{}, actors: map[string]service.Actor{},
		things: map[string]string{
			"team": "zebra-team", "cluster": "zebra-shop", "account": "zebra-cloud", "template": "zebra-kit", "webhook": "zebra-hook",
			"fresh": "fresh", "file": "none", "creatorSession": "creator-session",
			"node": "zebra-node", "addon": "hcloud-csi", "generation": "1", "person": "bystander", "cloudToken": box.NewToken(), "endpoint": box.Endpoint(), "receiver": receiver.URL,
		},
	}
	c.addPeople()
	c.addTeams(box)
	c.things["clusterID"] = c.addCluster(creator, "{name: zebra-shop, account: zebra-cloud, expiresAfter: 7d}")
	c.addTheRest()
	c.addBackups(box)
	c.addHosts(box)
	c.addSecret()
	return c
}

func (c *company) must(err error) {
	c.t.Helper()
	require.NoError(c.t, err)
}

func (c *company) addPeople() {
	in := func(role team.Role) team.Memberships { return team.Memberships{"zebra-team": role} }
	for name, roles := range map[string]team.Memberships{
		outsider: {"other": team.Owner}, viewer: in(team.Viewer), member: in(team.Member), creator: in(team.Member), owner: in(team.Owner),
		"bystander": in(team.Viewer), "leaver": in(team.Member), administrator: nil, "newcomer": nil,
	} {
		domain := "@example.com"
		if roles["zebra-team"] != "" {
			domain = "@zebra.example"
		}
		c.must(c.db.CreateUser(&auth.User{ID: name, Email: name + domain, Admin: name == administrator, Roles: roles}))
		c.sessions[name] = auth.NewToken()
		c.must(c.db.CreateSession(auth.HashToken(c.sessions[name]), &auth.Session{ID: name + "-session", UserID: name, Expires: time.Now().Add(time.Hour)}))
		actor, err := c.service.ActorForSession(c.t.Context(), c.sessions[name], "127.0.0.1")
		c.must(err)
		token, err := c.service.CreateOwnToken(c.t.Context(), actor, service.NewToken{Name: name + "-script"})
		c.must(err)
		c.actors[name], c.tokens[name], c.things[name+"Token"] = actor, token.Secret, token.ID
	}
}

func (c *company) addTeams(box *sandboxtest.Server) {
	ctx, admin := c.t.Context(), c.actors[administrator]
	for name, account := range map[string]string{"zebra-team": "zebra-cloud", "other": "other-cloud"} {
		_, err := c.service.CreateTeam(ctx, admin, name, team.WrittenLimits{MonthlyBudget: "100"})
		c.must(err)
		_, err = c.service.AddAccount(ctx, admin, service.NewAccount{
			Name: account, Provider: "hetzner", Token: c.things["cloudToken"], Teams: []string{name},
			Endpoint: box.Endpoint(), Proxy: box.URL, Mirror: box.Mirror(),
		})
		c.must(err)
	}
	_, _, err := c.service.SaveTemplate(ctx, admin, "zebra-kit", []byte("{name: zebra-kit, teams: [zebra-team], spec: {}}"))
	c.must(err)
}

func (c *company) document(spec string) cluster.Document {
	doc, err := cluster.Parse([]byte(spec))
	c.must(err)
	return doc
}

// addCluster records a server whose machine is gone and pauses the cluster, so that no walk waits for one to be built.
func (c *company) addCluster(who, spec string) (id string) {
	made, err := c.service.ApplyCluster(c.t.Context(), c.actors[who], c.document(spec), service.Precondition{})
	c.must(err)
	_, _, err = c.db.UpdateCluster(made.Name(), func(stored *cluster.Cluster) error {
		stored.Paused, stored.Founded = true, true
		stored.Nodes = []cluster.Node{{
			Name: "zebra-node", Pool: cluster.ControlPool, Role: cluster.RoleControlPlane, Milestone: cluster.Joined,
			MachineID: "1", Gone: true, PublicIP: netip.MustParseAddr("127.0.0.2"),
		}}
		return nil
	})
	c.must(err)
	return made.ID
}

func (c *company) addTheRest() {
	ctx, admin := c.t.Context(), c.actors[administrator]
	kubeconfig, err := c.service.IssueKubeconfig(ctx, c.actors[creator], "zebra-shop", service.KubeconfigRequest{})
	c.must(err)
	approval, err := c.service.RequestApproval(ctx, c.actors[creator], c.document("{name: zebra-big, account: zebra-cloud, template: production}"), service.Precondition{})
	c.must(err)
	token, err := c.service.CreateTeamToken(ctx, c.actors[owner], "zebra-team", service.NewToken{Name: "zebra-ci", Role: team.Member})
	c.must(err)
	invitation, err := c.service.Invite(ctx, admin, service.NewInvitation{Email: "guest@zebra.example", Team: "zebra-team", Role: team.Viewer})
	c.must(err)
	departure, err := c.service.RemoveMember(ctx, c.actors[owner], "zebra-team", "leaver")
	c.must(err)
	_, _, err = c.service.AddWebhook(ctx, admin, service.NewWebhook{Name: "zebra-hook", URL: c.things["receiver"]})
	c.must(err)
	c.things["kubeconfig"], c.things["approval"], c.things["teamToken"] = kubeconfig.ID, approval, token.ID
	c.things["invitation"], c.things["departure"] = invitation.ID, departure.ID
}
