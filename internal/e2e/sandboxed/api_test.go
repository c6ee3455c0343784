package sandboxed

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func (w *world) send(method, path string, header http.Header, body scenario.YAML) scenario.Reply {
	w.t.Helper()
	return must(w.k3yard.Send(w.ctx, method, "/api/v1"+path, header, []byte(body)))(w)
}

func (w *world) problemOf(reply scenario.Reply, status int) (problem scenario.Problem) {
	w.t.Helper()
	require.Equal(w.t, status, reply.Status, "%s", reply.Body)
	assert.Equal(w.t, "application/problem+json", reply.Header.Get("Content-Type"))
	require.NoError(w.t, json.Unmarshal(reply.Body, &problem))
	return problem
}

func TestEveryDescribedRouteNeedsAToken(t *testing.T) {
	w := start(t)
	var description struct {
		Paths map[string]map[string]json.RawMessage
	}
	w.call(http.MethodGet, "/openapi.json", nil, http.StatusOK, &description)
	for _, path := range []string{"/accounts", "/clusters", "/clusters/{name}", "/clusters/{name}/kubeconfigs"} {
		assert.Contains(t, description.Paths, path)
	}
	const open = "/schemas/cluster.json" // Editors fetch it, and have no token.
	assert.Equal(t, http.StatusOK, w.send(http.MethodGet, open, http.Header{"Authorization": {""}}, "").Status)
	delete(description.Paths, open)
	for path, methods := range description.Paths {
		path = strings.NewReplacer("{name}", shop, "{node}", "node").Replace(path)
		for method := range methods {
			for _, credential := range []string{"", "Bearer " + strings.Repeat("x", 52), "Basic " + w.k3yard.Token} {
				w.problemOf(w.send(strings.ToUpper(method), path, http.Header{"Authorization": {credential}}, "{}"), http.StatusUnauthorized)
			}
		}
	}
}

func TestTheDescriptionLetsASettingBeAValueOrAList(t *testing.T) {
	var description struct {
		Components struct {
			Schemas struct {
				Kubernetes struct {
					Properties struct {
						Settings struct{ AdditionalProperties json.RawMessage }
					}
				}
			}
		}
	}
	start(t).call(http.MethodGet, "/openapi.json", nil, http.StatusOK, &description)
	const values = `{"type": "string"}, {"type": "number"}, {"type": "boolean"}`
	assert.JSONEq(t, `{"oneOf": [`+values+`, {"type": "array", "items": {"oneOf": [`+values+`]}}]}`,
		string(description.Components.Schemas.Kubernetes.Properties.Settings.AdditionalProperties))
}

func TestEveryProblemOfASpecIsReportedAtOnce(t *testing.T) {
	w := start(t)
	spec := w.spec(shop, `controlPlane: {count: 2, serverTypes: [cx99]}
pools: [{name: web, locations: [mars1], taints: [nonsense]}]
network: {pods: 10.0.0.0/16}
protekt: true
`)
	for _, path := range []string{"/clusters/shop", "/clusters/shop?dryRun=true"} {
		problem := w.problemOf(w.send(http.MethodPut, path, nil, spec), http.StatusUnprocessableEntity)
		assert.ElementsMatch(t, []string{
			"controlPlane.count", "controlPlane.serverTypes[0]", "pools[0].locations[0]", "pools[0].taints[0]", "network.pods", "protekt",
		}, locations(problem))
	}
	w.problemOf(w.send(http.MethodGet, "/clusters/shop", nil, ""), http.StatusNotFound)
	assert.Empty(t, w.project.Resources())
}

func TestADryRunPricesTheChangesAndMakesNone(t *testing.T) {
	w := start(t)
	before := w.calls(mutating)
	answer := w.dryRun(oneServer + oneWorker)
	assert.Equal(t, before, w.calls(mutating))
	w.refused(http.MethodGet, "/clusters/shop", nil, http.StatusNotFound)
	var resources []string
	for _, change := range answer.Changes {
		assert.Equal(t, "create", change.Action)
		assert.False(t, change.Destructive)
		resources = append(resources, change.Resource)
	}
	assert.Subset(t, resources, []string{"network", "firewall", "server"})
	assert.Equal(t, "EUR", answer.Cost.Currency)
	assert.Regexp(t, `^\d+\.\d\d$`, answer.Cost.MonthlyMax)

	c := w.create(oneServer + oneWorker)
	assert.Equal(t, answer.Cost.Monthly, c.Status.Cost.Monthly, "the bill is what was quoted")
	assert.Empty(t, w.dryRun(oneServer+oneWorker).Changes)
	assert.NotEmpty(t, w.dryRun(oneServer+workers(2)).Changes)
	assert.Equal(t, c.Generation, w.get().Generation)
}

func TestPreconditionsGuardAgainstLostUpdates(t *testing.T) {
	w := start(t)
	put := func(header, value, spec string) scenario.Reply {
		return w.send(http.MethodPut, "/clusters/shop", http.Header{header: {value}}, w.spec(shop, spec))
	}
	w.problemOf(put("If-Match", `"1"`, oneServer), http.StatusPreconditionFailed)
	require.Equal(t, http.StatusAccepted, put("If-None-Match", "*", oneServer).Status)
	w.problemOf(put("If-None-Match", "*", oneServer), http.StatusPreconditionFailed)

	tag := w.send(http.MethodGet, "/clusters/shop", nil, "").Header.Get("ETag")
	require.Equal(t, http.StatusAccepted, put("If-Match", tag, oneServer+workers(1)).Status)
	w.problemOf(put("If-Match", tag, oneServer+workers(2)), http.StatusPreconditionFailed)
	assert.EqualValues(t, 2, w.get().Generation)
}

func TestTheSameSpecAgainKeepsTheGeneration(t *testing.T) {
	w := start(t)
	assert.EqualValues(t, 1, w.put("").Generation)
	assert.EqualValues(t, 1, w.put("").Generation)
	var again cluster
	w.call(http.MethodPut, "/clusters/shop", must(w.k3yard.Cluster(w.ctx, shop))(w).Spec, http.StatusAccepted, &again)
	assert.EqualValues(t, 1, again.Generation, "the spec as it is read back, in JSON")
}

func TestListsArePaged(t *testing.T) {
	w := start(t)
	for _, name := range []string{"c", "a", "b"} {
		w.account.Name = "account-" + name
		w.addAccount()
	}
	type item struct{ Name string }
	var pages [][]item
	for cursor := ""; ; {
		var page struct {
			Items []item
			Next  string
		}
		w.call(http.MethodGet, "/accounts?limit=3&cursor="+cursor, nil, http.StatusOK, &page)
		if pages, cursor = append(pages, page.Items), page.Next; cursor == "" {
			break
		}
	}
	assert.Equal(t, [][]item{{{"account-a"}, {"account-b"}, {"account-c"}}, {{"main"}}}, pages)
	assert.JSONEq(t, `{"items": []}`, string(w.send(http.MethodGet, "/clusters", nil, "").Body))
	assert.Equal(t, []string{"limit"}, locations(w.refused(http.MethodGet, "/clusters?limit=0", nil, http.StatusUnprocessableEntity)))
}

func TestABodyPastOneMiBIsRefused(t *testing.T) {
	w := start(t)
	padded := func(size int) scenario.YAML {
		spec := w.spec(shop, "#")
		return spec + scenario.YAML(strings.Repeat("x", size-len(spec)))
	}
	assert.Equal(t, http.StatusOK, w.send(http.MethodPut, "/clusters/shop?dryRun=true", nil, padded(1<<20)).Status)
	w.problemOf(w.send(http.MethodPut, "/clusters/shop", nil, padded(1<<20+1)), http.StatusRequestEntityTooLarge)
	w.refused(http.MethodGet, "/clusters/shop", nil, http.StatusNotFound)
}

func TestNoSecretIsInAnAnswerTheOutputOrTheDatabase(t *testing.T) {
	w := startWithoutAccount(t)
	account := scenario.YAML(must(json.Marshal(w.account))(w))
	var seen strings.Builder
	for _, test := range []struct {
		body   scenario.YAML
		status int
	}{
		{account[:len(account)-1], http.StatusBadRequest},
		{account[:len(account)-1] + `,"extra":1}`, http.StatusUnprocessableEntity},
		{account, http.StatusCreated},
		{account, http.StatusConflict},
	} {
		reply := w.send(http.MethodPost, "/accounts", nil, test.body)
		assert.Equal(t, test.status, reply.Status)
		seen.Write(reply.Body)
	}
	config := w.k3sConfig(w.create(oneServer).server().Name)
	for _, path := range []string{"/accounts", "/accounts/main", "/clusters", "/clusters/shop", "/clusters/shop/log"} {
		seen.Write(w.send(http.MethodGet, path, nil, "").Body)
	}
	require.NoError(t, w.k3yard.Stop())
	database := string(must(os.ReadFile(filepath.Join(w.dataDir, "k3yard.db")))(w))

	for place, text := range map[string]string{"answers": seen.String(), "output": w.k3yard.Output(), "database": database} {
		require.Contains(t, text, shop, place)
		for _, secret := range []string{w.account.Token, w.k3yard.Token, config.password(), config.AgentToken, "PRIVATE KEY"} {
			assert.Zero(t, strings.Count(text, secret), "%s holds %s", place, secret)
		}
	}
}
