package web

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/specdoc"
	"github.com/k3yard/k3yard/web/api"
)

// script uses the API as the team's owner, and holds every answer to the description.
type script struct {
	*company
	described *description
}

func newScript(t *testing.T) script {
	t.Helper()
	return script{newCompany(t, sandboxtest.Start(t, 100)), describe(t)}
}

func ask[Answer any](s script, request, body string, status int) (read Answer) {
	s.t.Helper()
	e := inAPI([]expectation{{request: request, body: body}})[0]
	answer := s.send(owner, e)
	require.Equal(s.t, status, answer.Code, "%s: %s", request, answer.Body)
	s.must(s.described.check(s.fill(e.request), answer))
	s.must(json.Unmarshal(answer.Body.Bytes(), &read))
	return read
}

func (s script) await(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		require.True(s.t, time.Now().Before(deadline), "waiting for %s", what)
	}
}

func first[T any](t *testing.T, all []T, match func(T) bool) T {
	t.Helper()
	i := slices.IndexFunc(all, match)
	require.GreaterOrEqual(t, i, 0, "among %v", all)
	return all[i]
}

func TestTheSpecSchemaNeedsNoToken(t *testing.T) {
	schema, err := specdoc.Schema()
	require.NoError(t, err)
	answer := fetchWithoutToken(t, "/schemas/cluster.json")
	assert.JSONEq(t, string(schema), answer.Body.String())
	assert.Equal(t, "application/json", answer.Header().Get("Content-Type"))
}

func TestTheAPITellsWhatPagesShowOfAClustersLife(t *testing.T) {
	t.Parallel()
	s := newScript(t)
	const path, spec = " /clusters/live", `{"account": "{account}", "controlPlane": {"serverTypes": ["cx23"], "locations": ["fsn1"]}}`

	sites := ask[api.Page[api.Site]](s, "GET /sites", "", http.StatusOK).Items
	require.Len(t, sites, 1)
	assert.Contains(t, sites[0].Accounts, "zebra-cloud")
	assert.NotContains(t, sites[0].Accounts, "other-cloud")
	assert.Contains(t, sites[0].Templates, "zebra-kit")
	assert.Empty(t, sites[0].Admins)

	catalogue := ask[api.Catalogue](s, "GET /accounts/{account}/catalogue", "", http.StatusOK)
	offers := first(t, catalogue.ServerTypes, func(o api.OfferedType) bool { return o.Name == "cx23" }).Offers
	machine := first(t, offers, func(o api.TypeOffer) bool { return o.Location == "fsn1" }).Price
	address := first(t, catalogue.Locations, func(l api.OfferedLocation) bool { return l.Name == "fsn1" }).IPv4
	dry := ask[api.DryRun](s, "PUT"+path+"?dryRun=true", spec, http.StatusOK)
	assert.Equal(t, decimal.RequireFromString(machine.Monthly).Add(decimal.RequireFromString(address.Monthly)).StringFixed(2), dry.Cost.Monthly)
	assert.Equal(t, machine, first(t, dry.Cost.Lines, func(l api.CostLine) bool { return strings.Contains(strings.ToLower(l.What), "cx23") }).ListPrice)
	require.NotNil(t, dry.Budget)
	assert.Equal(t, "100.00", dry.Budget.Monthly)
	channels := ask[api.Page[api.ReleaseChannel]](s, "GET /accounts/{account}/channels", "", http.StatusOK).Items
	assert.Equal(t, dry.Version, first(t, channels, func(c api.ReleaseChannel) bool { return c.Name == dry.Spec.Kubernetes.Version }).Latest)

	live := ask[api.Cluster](s, "PUT"+path, spec, http.StatusAccepted)
	s.await("the cluster", func() bool {
		live = ask[api.Cluster](s, "GET"+path, "", http.StatusOK)
		return live.Status.Phase == cluster.Ready
	})
	assert.True(t, live.MayChange)
	assert.Equal(t, cluster.Creating, live.Status.Operation.Kind)
	assert.NotEmpty(t, live.Status.Operation.Stages)
	assert.ElementsMatch(t, dry.Cost.Lines, live.Status.Cost.Lines)
	assert.Equal(t, cluster.AdminLevel, ask[api.ClusterKubeconfigs](s, "GET"+path+"/kubeconfigs", "", http.StatusOK).Level)
	node := live.Status.Nodes[0].Name
	for _, part := range []string{"/nodes/" + node, "/nodes/" + node + "/log", "/addons", "/outputs", "/log", "/snapshots", "/recovery", "/upgrades"} {
		ask[json.RawMessage](s, "GET"+path+part, "", http.StatusOK)
	}
	for _, work := range []string{"/nodes/" + node + "/reboot", "/certificates/renew"} {
		ask[json.RawMessage](s, "POST"+path+work+"?dryRun=true", "", http.StatusOK)
	}

	preview := ask[api.DeletionPreview](s, "GET"+path+"/deletion", "", http.StatusOK)
	assert.Contains(t, preview.Goes, api.DoomedResource{Resource: "server", Name: node})
	assert.ElementsMatch(t, preview.Goes, ask[api.DeletionPreview](s, "DELETE"+path+"?dryRun=true", "", http.StatusOK).Goes)
	assert.Contains(t, string(ask[json.RawMessage](s, "POST"+path+"/pause?dryRun=true", "", http.StatusUnprocessableEntity)), "no dry run")
	ask[json.RawMessage](s, "DELETE"+path+"?id=earlier", "", http.StatusPreconditionFailed)
	untouched := ask[api.Cluster](s, "GET"+path, "", http.StatusOK).Status
	assert.Nil(t, untouched.Deletion)
	assert.False(t, untouched.Paused)

	assert.Empty(t, ask[api.DeletionWarnings](s, "DELETE"+path+"?id="+live.ID, "", http.StatusAccepted).Warnings)
	var deleted []api.DeletedCluster
	s.await("the deletion", func() bool {
		deleted = ask[api.Page[api.DeletedCluster]](s, "GET /deleted-clusters", "", http.StatusOK).Items
		return slices.ContainsFunc(deleted, func(d api.DeletedCluster) bool { return d.Name == "live" })
	})
	assert.Equal(t, "owner@zebra.example", first(t, deleted, func(d api.DeletedCluster) bool { return d.ID == live.ID }).DeletedBy)
	assert.JSONEq(t, `{"items": []}`, s.send(outsider, expectation{request: "GET /api/v1/deleted-clusters"}).Body.String())
}

func TestDeletingThroughTheAPIWarnsOfWhatItsRancherManages(t *testing.T) {
	t.Parallel()
	s := newScript(t)
	s.addCluster(owner, "{name: managed, account: zebra-cloud}")
	for name, change := range map[string]func(*cluster.Cluster){
		"zebra-shop": func(c *cluster.Cluster) { c.Spec.Addons.Rancher.Enabled = new(true) },
		"managed":    func(c *cluster.Cluster) { c.Spec.Rancher.Cluster = "zebra-shop" },
	} {
		_, _, err := s.db.UpdateCluster(name, func(c *cluster.Cluster) error { change(c); return nil })
		s.must(err)
	}
	foretold := ask[api.DeletionPreview](s, "GET /clusters/{cluster}/deletion", "", http.StatusOK).Warnings
	require.Len(t, foretold, 1)
	assert.Contains(t, foretold[0], "The Rancher on zebra-shop manages managed.")
	assert.Equal(t, foretold, ask[api.DeletionWarnings](s, "DELETE /clusters/{cluster}?volumes=keep", "", http.StatusAccepted).Warnings)
}
