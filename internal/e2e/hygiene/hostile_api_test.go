package hygiene

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
)

// sample is a request that succeeds. In its body, # stands for a number that is new each time.
type sample struct {
	path, body string
	// shownOn is the page that shows what was stored, where the next request would replace it.
	shownOn string
}

// samples are by route. One that has none is sent each text in a body that is otherwise empty.
func (b *besieged) samples() map[string][]sample {
	asJSON := func(value any) string { return string(must(json.Marshal(value))(b.world)) }
	host := must(b.box.Hosts().Add(machine.HostOptions{Name: "one", LAN: "rack", SignIn: machine.ByPassword}))(b.world)
	require.NoError(b.t, b.k3yard.AddHostsAccount(b.ctx, scenario.HostsAccount{Name: "rack", Proxy: b.box.URL, Mirror: b.box.Mirror()}))
	must(b.k3yard.AddHost(b.ctx, "rack", scenario.HostRequest{Name: "one", Address: host.Address.String(), HostAccess: scenario.HostAccess{Password: host.Password}}))(b.world)
	vault := scenario.Storage{Name: "vault", Endpoint: b.box.URL, Bucket: s3.Bucket, AccessKey: s3.AccessKey, SecretKey: s3.SecretKey}
	require.NoError(b.t, b.k3yard.AddStorage(b.ctx, vault))
	vault.Name = "vault-#"
	b.call(http.StatusCreated, "POST /teams", `{"name": "web"}`)
	accounts := []sample{{body: asJSON(b.hetznerAccount("cloud-#", b.box.NewToken()))}}
	for _, provider := range []string{"azure", "gce"} {
		account, _, err := b.box.Account(provider, provider+"-cloud")
		require.NoError(b.t, err)
		require.NoError(b.t, b.k3yard.AddAccount(b.ctx, scenario.Account(account)))
		account.Name = provider + "-#"
		accounts = append(accounts, sample{body: asJSON(account)})
	}
	return map[string][]sample{
		"POST /accounts":                   accounts,
		"PUT /accounts/{name}/delivery":    {{"/accounts/rack/delivery", fmt.Sprintf(`{"mirror": %q}`, b.box.Mirror()), "/accounts/rack"}},
		"POST /accounts/{name}/hosts":      {{"/accounts/rack/hosts", `{"name": "host-#", "address": "host-#.sandbox.test", "password": "a"}`, ""}},
		"POST /accounts/{name}/host-lists": {{"/accounts/rack/host-lists", `{"list": "listed-#.sandbox.test ", "password": "a"}`, ""}},
		"PUT /accounts/{name}/hosts/{host}": {{
			"/accounts/rack/hosts/one", fmt.Sprintf(`{"address": "%s", "password": %q}`, host.Address, host.Password), "/accounts/rack/hosts/one",
		}},
		"POST /clusters/{name}/kubeconfigs": {{"/clusters/shop/kubeconfigs", `{"type": "personal"}`, ""}},
		"POST /invitations":                 {{body: `{"email": "guest-#@example.com", "team": "web", "role": "viewer"}`}},
		"POST /quick-start":                 {{"/quick-start?dryRun=true", `{"name": "trial", "account": "azure-cloud", "team": "default"}`, ""}},
		"PUT /settings/backups":             {{"", `{"storage": "vault", "every": "never"}`, "/settings/backups"}},
		"PUT /settings/sign-in": {{"", fmt.Sprintf(`{"issuer": %q, "clientID": "a", "clientSecret": "b", "publicURL": %q, "domains": ["example.com"],
			"mappings": [{"group": "ops", "team": "web", "role": "viewer"}]}`, tattler(b.t), b.k3yard.URL), "/settings/sign-in"}},
		"POST /storages":                     {{body: asJSON(vault)}},
		"POST /teams":                        {{body: `{"name": "team-#"}`}},
		"PUT /teams/{name}/limits":           {{"/teams/web/limits", `{}`, "/teams/web"}},
		"PUT /teams/{name}/secrets/{secret}": {{"/teams/web/secrets/note", `{"value": "a"}`, "/teams/web/secrets"}},
		"POST /teams/{name}/tokens":          {{"/teams/web/tokens", `{"name": "script-#", "role": "viewer"}`, ""}},
		"PUT /templates/{name}":              {{"/templates/kit", `{"name": "kit", "spec": {}}`, "/templates/kit"}},
		"POST /webhooks":                     {{body: fmt.Sprintf(`{"name": "hook-#", "url": %q}`, b.receiver(b.t))}},
	}
}

var (
	knownThings    = strings.NewReplacer("clusters/{name}", "clusters/shop", "accounts/{name}", "accounts/rack", "teams/{name}", "teams/web", "storages/{name}", "storages/vault", "{host}", "one")
	otherParameter = regexp.MustCompile(`\{\w+\}`)
)

// sendHostileBodies tries each text in each field of every request but a spec's.
func (b *besieged) sendHostileBodies() {
	samples, sent, fields, taking := b.samples(), 0, 0, map[string]bool{}
	for _, route := range slices.Sorted(maps.Keys(b.api.Paths)) {
		for method, operation := range b.api.Paths[route] {
			method = strings.ToUpper(method)
			texts := b.api.textFields(operation.RequestBody.Content["application/json"].Schema, nil)
			if slices.ContainsFunc(texts, func(at field) bool { return at.String() == "apiVersion" }) {
				continue
			}
			texts = slices.DeleteFunc(texts, func(at field) bool { return len(at) == 0 || at[0] == "spec" })
			fields += len(texts)
			known, isKnown := samples[method+" "+route]
			delete(samples, method+" "+route)
			if !isKnown {
				known = []sample{{body: "{}"}}
			}
			for i, s := range known {
				if s.path == "" {
					s.path = otherParameter.ReplaceAllString(knownThings.Replace(route), "none")
				}
				body := func() (value any) {
					sent++
					require.NoError(b.t, json.Unmarshal([]byte(strings.ReplaceAll(s.body, "#", fmt.Sprint(sent))), &value))
					return value
				}
				if isKnown {
					reply := b.send(method+" "+s.path, body())
					assert.True(b.t, accepted(reply), "the sample for %s: %s", s.path, reply.Body)
				}
				for _, at := range texts {
					// A further sample is there for the fields that only it has.
					if key := `"` + at[0] + `"`; i > 0 && (!strings.Contains(s.body, key) || strings.Contains(known[0].body, key)) {
						continue
					}
					if b.tryEachText(method, s, at, body) {
						taking[route+" "+at.String()] = true
					}
				}
			}
		}
	}
	assert.Empty(b.t, samples, "samples for routes that do not exist")
	b.t.Logf("API: %d text fields, of which %d take a hostile text: %s", fields, len(taking), slices.Sorted(maps.Keys(taking)))
}

// tryEachText reports whether the field took one.
func (b *besieged) tryEachText(method string, s sample, at field, sound func() any) (took bool) {
	for _, hostile := range hostileKinds {
		for _, body := range variants(sound(), at, hostile) {
			if !accepted(b.send(method+" "+s.path, body)) {
				continue
			}
			if took = true; s.shownOn != "" {
				assert.Equal(b.t, http.StatusOK, must(b.admin.Send(b.ctx, http.MethodGet, s.shownOn, nil, nil))(b.world).Status, s.shownOn)
			}
			break
		}
	}
	return took
}
