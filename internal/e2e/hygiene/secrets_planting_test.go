package hygiene

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
)

// call sends JSON that is written like a format, and returns the answer's fields.
func (w *world) call(status int, request, format string, args ...any) (answer struct{ ID, Token, Secret, Path, Kubeconfig string }) {
	w.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	reply := must(w.k3yard.Send(w.ctx, method, "/api/v1"+path, nil, fmt.Appendf([]byte{}, format, args...)))(w)
	require.Equal(w.t, status, reply.Status, "%s: %s", request, reply.Body)
	_ = json.Unmarshal(reply.Body, &answer) // Some answers are empty.
	return answer
}

// refusedForm sends a form that must fail, after which it is shown again.
func (p *planted) refusedForm(browser *scenario.Client, path string, form url.Values) {
	p.t.Helper()
	page := "/profile"
	if browser != p.admin {
		page = path
	}
	assert.Contains(p.t, []int{http.StatusUnauthorized, http.StatusUnprocessableEntity}, p.submit(browser, page, path, form).Status, path)
}

func (p *planted) plantSession(name, givenBy string, browser *scenario.Client) {
	for _, cookie := range browser.HTTP.Jar.Cookies(must(url.Parse(browser.URL))(p.world)) {
		if cookie.Name == "k3yard_session" {
			p.plant(name, givenBy, cookie.Value)
			return
		}
	}
	require.Fail(p.t, "nobody is signed in", name)
}

func (p *planted) plantInPeople() {
	password := p.fresh("admin's password")
	p.admin = p.claim(password)
	p.plantSession("admin's session", "POST /setup", p.admin)
	p.refusedForm(p.browser(), "/sign-in", url.Values{"email": {admin}, "password": {p.fresh("wrong password")}})
	p.refusedForm(p.admin, "/profile/password", url.Values{"current": {p.fresh("wrong current password")}, "password": {p.fresh("unused new password")}})

	link := p.call(http.StatusCreated, "POST /invitations", `{"email": "guest@example.com", "team": "default", "role": "member"}`).Path
	guest, token := p.browser(), must(url.Parse(link))(p.world).Query().Get("token")
	require.Equal(p.t, http.StatusSeeOther, p.submit(guest, link, "/invitation", url.Values{"token": {token}, "password": {p.fresh("guest's password")}}).Status)
	p.plantSession("guest's session", "POST /invitation", guest)
	unused := p.call(http.StatusCreated, "POST /invitations", `{"email": "late@example.com"}`).Path
	p.plant("invitation", "POST /api/v1/invitations", must(url.Parse(unused))(p.world).Query().Get("token"))

	for _, revoked := range []bool{false, true} {
		id, script, err := p.k3yard.TeamToken(p.ctx, "default", fmt.Sprint("script-", revoked), "viewer")
		require.NoError(p.t, err)
		p.plant("API token", "POST /api/v1/teams/default/tokens", script.Token)
		assert.Equal(p.t, http.StatusForbidden, scenario.StatusOf(script.Call(p.ctx, http.MethodGet, "/people", nil, http.StatusOK, nil)))
		if revoked {
			p.call(http.StatusNoContent, "DELETE /teams/default/tokens/"+id, "")
			assert.Equal(p.t, http.StatusUnauthorized, scenario.StatusOf(script.Call(p.ctx, http.MethodGet, "/clusters", nil, http.StatusOK, nil)))
		}
	}
}

func (p *planted) plantInWebhooks() {
	withPassword := strings.Replace(p.tattler, "//", "//hook:"+p.fresh("webhook's password")+"@", 1)
	for name, address := range map[string]string{"heard": p.receiver(p.t), "refused": withPassword} {
		added := p.call(http.StatusCreated, "POST /webhooks", `{"name": %q, "url": "%s/%s?key=%s"}`, name, address, p.fresh("webhook's path"), p.fresh("webhook's query"))
		p.plant("webhook's signing secret", "POST /api/v1/webhooks", strings.TrimPrefix(added.Secret, "whsec_"))
		p.call(http.StatusOK, "POST /webhooks/"+name+"/test", "")
	}
	p.call(http.StatusUnprocessableEntity, "POST /webhooks", `{"name": "odd", "url": "http://127.0.0.1:port/%s"}`, p.fresh("unreadable webhook address"))
	p.refusedForm(p.admin, "/settings/notifications", url.Values{"name": {"Not a name"}, "url": {p.tattler + "/" + p.fresh("webhook address in a form")}})
}

func (p *planted) plantInStorage() {
	p.plant("storage's secret key", "", s3.SecretKey)
	require.NoError(p.t, p.k3yard.AddStorage(p.ctx, scenario.Storage{Name: "vault", Endpoint: p.box.URL, Bucket: s3.Bucket, AccessKey: s3.AccessKey, SecretKey: s3.SecretKey}))
	p.call(http.StatusOK, "PUT /settings/backups", `{"storage": "vault", "every": "never"}`)
	require.Less(p.t, must(p.k3yard.Send(p.ctx, http.MethodPost, "/api/v1/backups", nil, nil))(p.world).Status, http.StatusBadRequest)
	wrong := p.fresh("wrong secret key")
	p.call(http.StatusUnprocessableEntity, "PUT /storages/vault/keys", `{"accessKey": %q, "secretKey": %q}`, s3.AccessKey, wrong)
	p.refusedForm(p.admin, "/storages/new", url.Values{"name": {"odd"}, "endpoint": {p.tattler}, "bucket": {s3.Bucket}, "accessKey": {"someone"}, "secretKey": {wrong}})
}

func (p *planted) plantInClouds() {
	token, revoked := p.box.NewToken(), p.box.NewToken()
	p.plant("Hetzner's token", "", token[:26])
	p.plant("refused Hetzner token", "", revoked[:26])
	require.NoError(p.t, p.k3yard.AddAccount(p.ctx, p.hetznerAccount("hetzner", token)))
	require.NoError(p.t, p.box.Hetzner().Project(token).Inject(hetzner.Faults{Requests: []hetzner.RequestFault{{Effect: hetzner.Refuse, Method: http.MethodPost, Path: "/v1/servers"}}}))
	require.NoError(p.t, p.box.Hetzner().Project(revoked).Inject(hetzner.Faults{Revoked: true}))
	p.call(http.StatusUnprocessableEntity, "PUT /accounts/hetzner/token", `{"token": %q}`, revoked)
	p.refusedForm(p.admin, "/accounts/hetzner/token", url.Values{"token": {revoked[:40]}})
	p.refusedForm(p.admin, "/accounts/new", url.Values{"name": {"odd"}, "token": {revoked}, "endpoint": {p.tattler}})

	for _, provider := range []string{"azure", "gce"} {
		given, _, err := p.box.Account(provider, provider+"-cloud")
		require.NoError(p.t, err)
		account := scenario.Account(given)
		account.Name = provider
		require.NoError(p.t, p.k3yard.AddAccount(p.ctx, account))
		var keyFile struct {
			PrivateKey string `json:"private_key"`
		}
		if json.Unmarshal([]byte(account.Token), &keyFile) == nil {
			p.plant("Google's key", "", keyParts(p.t, keyFile.PrivateKey, "")...)
		} else {
			p.plant("Azure's client secret", "", account.Token)
		}
		// One is wrong for Azure, and the other is no key for Google.
		account.Name, account.Token = "odd", account.Token[:len(account.Token)-2]
		assert.Equal(p.t, http.StatusUnprocessableEntity, scenario.StatusOf(p.k3yard.AddAccount(p.ctx, account)), provider)
	}
}

func (p *planted) plantInHosts() {
	require.NoError(p.t, p.k3yard.AddHostsAccount(p.ctx, scenario.HostsAccount{Name: "hosts", Proxy: p.box.URL, Mirror: p.box.Mirror()}))
	keyed := must(p.box.Hosts().Add(machine.HostOptions{
		Name: "keyed", LAN: "rack", User: "ops", Sudo: machine.SudoPassword, Password: p.fresh("sudo's password"), Passphrase: p.fresh("key's passphrase"),
	}))(p.world)
	p.plant("host's private key", "", keyParts(p.t, keyed.PrivateKey, keyed.Passphrase)...)
	typed := must(p.box.Hosts().Add(machine.HostOptions{Name: "typed", LAN: "rack", SignIn: machine.ByPassword, Password: p.fresh("host's password")}))(p.world)
	shut := must(p.box.Hosts().Add(machine.HostOptions{Name: "shut", LAN: "rack", SignIn: machine.ByPassword}))(p.world)
	for _, h := range []scenario.HostRequest{
		{Name: "keyed", Address: keyed.Address.String(), HostKey: keyed.HostKey, HostAccess: scenario.HostAccess{User: "ops", PrivateKey: keyed.PrivateKey, Passphrase: keyed.Passphrase, SudoPassword: keyed.Password}},
		{Name: "typed", Address: typed.Address.String(), HostKey: typed.HostKey, HostAccess: scenario.HostAccess{Password: typed.Password}},
		{Name: "shut", Address: shut.Address.String(), HostKey: shut.HostKey, HostAccess: scenario.HostAccess{Password: p.fresh("host's wrong password")}},
	} {
		must(p.k3yard.AddHost(p.ctx, "hosts", h))(p.world)
		checked := must(p.k3yard.CheckHost(p.ctx, "hosts", h.Name))(p.world)
		require.Equal(p.t, h.Name != "shut", checked.State == "free", "%+v", checked)
	}
	p.refusedForm(p.admin, "/accounts/hosts/new-host", url.Values{
		"address": {"not an address"}, "privateKey": {keyed.PrivateKey[:len(keyed.PrivateKey)-20]}, "passphrase": {keyed.Passphrase}, "password": {typed.Password}, "sudoPassword": {keyed.Password},
	})
	listed := p.fresh("password in a host list")
	p.call(http.StatusOK, "POST /accounts/hosts/host-lists?dryRun=true", `{"list": "next.sandbox.test ansible_password=%s"}`, listed)
	for _, list := range []string{"a.sandbox.test ansible_port=none ansible_password=%s", "a.sandbox.test ansible_password='%s", "name,address,password\na,a b,%s"} {
		p.call(http.StatusUnprocessableEntity, "POST /accounts/hosts/host-lists", `{"list": %q}`, fmt.Sprintf(list, listed))
	}
}

// plantInClusters builds one with each provider, and one whose own script prints its secrets and fails.
func (p *planted) plantInClusters() {
	const (
		withSecrets = "registries: {mirrors: [{registry: registry.test, username: ci, passwordSecret: registry}]}\n"
		telling     = "setup: {after: ['cat /etc/rancher/k3s/config.yaml /etc/rancher/k3s/registries.yaml; exit 1']}\n"
	)
	require.NoError(p.t, p.k3yard.SaveSecret(p.ctx, "default", "registry", p.fresh("registry's password")))
	require.NoError(p.t, p.k3yard.SaveSecret(p.ctx, "default", "values", "podAnnotations: {key: "+p.fresh("chart's secret value")+"}"))
	p.refusedForm(p.admin, "/teams/default/secrets", url.Values{"name": {"Not a name"}, "value": {p.fresh("refused team secret")}})
	specs := map[string]string{
		"shop":   "account: hetzner\nbackups: {storage: vault}\naddons: {cert-manager: {enabled: true, valuesSecret: values}}\n" + oneServer + oneWorker + withSecrets,
		"broken": "account: hetzner\npools: []\n" + oneServer + withSecrets + telling,
		"west":   "account: azure\ncontrolPlane: {count: 1}\npools: []\n",
		"east":   "account: gce\ncontrolPlane: {count: 1}\npools: []\n",
		"cellar": "account: hosts\ncontrolPlane: {hosts: [keyed]}\npools: [{name: web, hosts: [typed]}]\n",
	}
	for name, spec := range specs {
		must(p.k3yard.PutCluster(p.ctx, name, "name: "+name+"\n"+spec))(p.world)
		tab, err := openStream(p.ctx, p.admin, "/events/clusters/"+name) //nolint:bodyclose // The stream is read until k3yard stops.
		require.NoError(p.t, err)
		go func() { _, _ = io.Copy(io.Discard, tab.Body) }()
	}
	for name := range specs {
		if name == "broken" {
			must(p.k3yard.WaitPhase(p.ctx, name, "Blocked"))(p.world)
		} else {
			must(p.k3yard.WaitPhase(p.ctx, name, "Ready"))(p.world)
		}
		p.plantFromExport(name)
	}
	must(p.k3yard.StoreSnapshot(p.ctx, "shop"))(p.world)
	p.call(http.StatusUnprocessableEntity, "PUT /teams/default/secrets/values", `{"value": "a: [%s"}`, p.fresh("unreadable secret values"))
	p.plantInKubeconfigs()
}

// plantFromExport learns the secrets that k3yard has made.
func (p *planted) plantFromExport(name string) {
	export := must(p.k3yard.Send(p.ctx, http.MethodPost, "/api/v1/clusters/"+name+"/export", nil, nil))(p.world)
	require.Equal(p.t, http.StatusOK, export.Status, "%s", export.Body)
	before := len(p.markers)
	for file, content := range p.unpack(bytes.NewReader(export.Body)) {
		// The same file, unpacked, is the one place where the search has to find each.
		source := "export " + name + "/" + file
		switch content := strings.TrimSpace(content); {
		case strings.HasSuffix(file, "-token"):
			p.plant(name+"'s "+file, source, content[strings.LastIndex(content, ":")+1:])
		case name != "cellar" && strings.HasSuffix(content, "PRIVATE KEY-----"), strings.HasSuffix(file, "-ca.key"):
			p.plant(name+"'s "+file, source, keyParts(p.t, content, "")...)
		}
		p.add(&output{source: source, body: []byte(content)})
	}
	require.GreaterOrEqual(p.t, len(p.markers)-before, 5, "two tokens and three authorities")
}

func (p *planted) plantInKubeconfigs() {
	const givenBy = "POST /api/v1/clusters/shop/kubeconfigs"
	personal := must(p.k3yard.PersonalKubeconfig(p.ctx, "shop"))(p.world)
	p.plant("personal kubeconfig", givenBy, must(clientcmd.RESTConfigFromKubeConfig([]byte(personal.Text)))(p.world).BearerToken)
	ask := func(path string, status int) {
		reply := must(askGateway(p.ctx, personal.Text, path))(p.world)
		require.Equal(p.t, status, reply.Status, "%s", reply.Body)
		p.add(&output{source: "gateway " + path, header: reply.Header, body: reply.Body})
	}
	ask("/api/v1/nodes", http.StatusOK)
	require.NoError(p.t, p.k3yard.RevokeKubeconfig(p.ctx, "shop", personal.ID))
	ask("/version", http.StatusUnauthorized)
	direct := must(clientcmd.RESTConfigFromKubeConfig([]byte(must(p.k3yard.DirectKubeconfig(p.ctx, "shop"))(p.world).Text)))(p.world)
	p.plant("direct kubeconfig", givenBy, keyParts(p.t, string(direct.KeyData), "")...)
}

func (p *planted) plantInSingleSignOn() {
	const settings = `{"issuer": %q, "clientID": "k3yard", "clientSecret": %q, "publicURL": %q, "domains": ["example.com"], "mappings": [{"group": "ops", "admin": true}]}`
	secret := p.fresh("single sign-on's secret")
	p.refusedForm(p.admin, "/settings/sign-in", url.Values{"issuer": {"no address"}, "clientSecret": {secret}})
	p.call(http.StatusOK, "PUT /settings/sign-in", settings, p.tattler, secret, p.k3yard.URL)
	visitor := p.browser()
	sent := must(visitor.Send(p.ctx, http.MethodGet, "/sign-in/sso", nil, nil))(p.world)
	state := must(url.Parse(sent.Header.Get("Location")))(p.world).Query().Get("state")
	require.NotEmpty(p.t, state)
	back := must(visitor.Send(p.ctx, http.MethodGet, "/sign-in/sso/callback?code="+p.fresh("sign-in's code")+"&state="+url.QueryEscape(state), nil, nil))(p.world)
	assert.GreaterOrEqual(p.t, back.Status, http.StatusBadRequest)
}

// plantInBadRequests sends secrets in requests that are refused before they reach the service.
func (p *planted) plantInBadRequests() {
	secret := p.fresh("secret in a bad request")
	for _, body := range []string{`{"token": %q, "colour": 1}`, `{"token": [%q]}`, `{"token": %q`, `[{"token": %q}]`} {
		reply := must(p.k3yard.Send(p.ctx, http.MethodPut, "/api/v1/accounts/hetzner/token", nil, fmt.Appendf(nil, body, secret)))(p.world)
		assert.Contains(p.t, []int{http.StatusBadRequest, http.StatusUnprocessableEntity}, reply.Status, body)
	}
	for _, path := range []string{"/invitation", "/reset", "/setup"} {
		assert.GreaterOrEqual(p.t, must(p.browser().Send(p.ctx, http.MethodGet, path+"?token="+secret, nil, nil))(p.world).Status, http.StatusBadRequest, path)
	}
	p.call(http.StatusOK, "POST /imports/hetzner-k3s?account=hetzner", `{"cluster_name": "old", "hetzner_token": %q}`, secret)
	account := p.hetznerAccount("odd", p.box.NewToken())
	account.Proxy = "http://someone:" + p.fresh("proxy's password") + "@127.0.0.1:port"
	assert.Equal(p.t, http.StatusUnprocessableEntity, scenario.StatusOf(p.k3yard.AddAccount(p.ctx, account)))
}
