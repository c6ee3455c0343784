package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const clientSecret = "a-secret-that-no-page-shows"

// provider is the npm package oidc-provider.
type provider struct{ project }

func startProvider(t *testing.T, redirectURL string) provider {
	t.Helper()
	address, err := scenario.FreeAddress(t.Context())
	require.NoError(t, err)
	_, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	process, err := scenario.StartProcess(exec.CommandContext(t.Context(), "node", "testdata/provider.mjs", port, redirectURL, clientSecret))
	require.NoError(t, err)
	t.Cleanup(func() { _ = process.End(syscall.SIGKILL) })

	p := provider{project{t: t, Client: scenario.Client{URL: "http://localhost:" + port, HTTP: scenario.Place{}.HTTPClient()}}}
	eventually(t, func(ctx context.Context) error {
		require.False(t, process.Exited(), "the provider has ended: run `npm ci --ignore-scripts` in internal/e2e/browser")
		_, err := p.Send(ctx, http.MethodGet, "/jwks", nil, nil)
		return err
	})
	return p
}

func (p provider) knows(login, address string, verified bool, groups ...string) {
	p.t.Helper()
	claims, err := json.Marshal(map[string]any{"email": address, "email_verified": verified, "groups": groups})
	require.NoError(p.t, err)
	p.send(http.MethodPut, "/people/"+login, claims)
}

func (b *tab) approveAtProvider(login string) {
	b.t.Helper()
	b.fill("Login", login)
	b.press("Approve")
}

func (b *tab) signInAtProvider(login string) {
	b.t.Helper()
	b.must(b.Context().ClearCookies())
	b.visit("/profile/tokens")
	b.follow("Continue with single sign-on")
	b.approveAtProvider(login)
}

func (b *tab) chooseOption(label, option string) {
	b.t.Helper()
	_, err := b.labelled(label).SelectOption(playwright.SelectOptionValues{Labels: &[]string{option}})
	b.must(err)
}

func (b *tab) createAPIToken(name string) string {
	b.t.Helper()
	b.fill("Name", name)
	b.press("Create token")
	b.sees("#new-token", "The token "+name+" is ready")
	return b.text("#new-token .command code")
}

// tokenAnswers waits for a route of the API to answer a token with a status.
func tokenAnswers(t *testing.T, dashboard *scenario.Dashboard, token, path string, status int) {
	t.Helper()
	client := scenario.Client{URL: dashboard.URL, Token: token, HTTP: dashboard.HTTP}
	eventually(t, func(ctx context.Context) error {
		reply, err := client.Send(ctx, http.MethodGet, "/api/v1"+path, nil, nil)
		if err == nil && reply.Status != status {
			return fmt.Errorf("%s answers %d: %s", path, reply.Status, reply.Body)
		}
		return err
	})
}

func setUpSSO(b *tab, issuer string) {
	b.t.Helper()
	b.follow("Settings")
	b.fill("Issuer", issuer+"/wrong")
	b.fill("Client ID", "k3yard")
	b.fill("Client secret", clientSecret)
	b.fill("Allowed email domains", "example.com")
	for i, m := range [][2]string{{"ops", "Admin rights"}, {"leads", "Team default: owner"}, {"devs", "Team default: member"}} {
		b.fill(fmt.Sprint("Group ", i+1), m[0])
		b.chooseOption(fmt.Sprintf("Group %d gives", i+1), m[1])
	}
	b.must(b.labelled("Allow sign-in with a password").Uncheck())
	b.press("Check and save")
	b.refuses(b.labelled("Issuer"), "No OpenID provider answers")
	b.refuses(b.labelled("Allow sign-in with a password"), "until an admin has signed in")
	b.fill("Issuer", issuer)
	b.must(b.labelled("Allow sign-in with a password").Check())
	b.press("Check and save")
	b.sees("main", "the settings have been saved")
}

func TestSingleSignOnWithARealProvider(t *testing.T) {
	t.Parallel()
	admin, dashboard := signedIn(t)
	idp := startProvider(t, dashboard.URL+"/sign-in/sso/callback")
	idp.knows("admin", email, true, "ops")
	idp.knows("lead", "lead@example.com", true, "leads")
	idp.knows("unverified", "unverified@example.com", false, "leads")
	idp.knows("outsider", "outsider@example.org", true, "leads")
	setUpSSO(admin, idp.URL)
	admin.audit("sso-settings")

	b := openTab(t, dashboard.URL)
	for login, why := range map[string]string{"unverified": "has not verified", "outsider": "is not allowed", "admin": "Sign in with its password"} {
		b.signInAtProvider(login)
		b.sees("#problems", why)
	}
	b.audit("sso-refused")
	b.visit(b.URL())
	b.sees("#problems", "used up")
	b.signInAtProvider("lead")
	token := b.createAPIToken("laptop")
	tokenAnswers(t, dashboard, token, "/teams/default/tokens", http.StatusOK)

	admin.follow("Try them with your own account")
	admin.sees("main", "Connect your account")
	admin.audit("sso-connect")
	admin.press("Connect")
	admin.approveAtProvider("admin")
	admin.sees("main", "Your account is connected")
	admin.audit("sso-connected")

	// Saving the settings has k3yard ask the provider about everyone.
	idp.knows("lead", "lead@example.com", true, "devs")
	admin.follow("Settings")
	admin.must(admin.labelled("Allow sign-in with a password").Uncheck())
	admin.press("Check and save")
	tokenAnswers(t, dashboard, token, "/teams/default/tokens", http.StatusForbidden)

	idp.send(http.MethodDelete, "/grants/lead", nil)
	api := project{t: t, Client: *dashboard.Client}
	settings := api.send(http.MethodGet, "/api/v1/settings/sign-in", nil)
	api.send(http.MethodPut, "/api/v1/settings/sign-in", settings)
	tokenAnswers(t, dashboard, token, "/clusters", http.StatusUnauthorized)
	b.visit("/clusters")
	b.sees("h1", "Sign in")
	b.counts("input[type=password]", 0)

	admin.visit("/settings/sign-in")
	admin.sees("h1", "Settings")
	page, err := admin.Content()
	require.NoError(t, err)
	assert.NotContains(t, strings.Join([]string{page, string(settings), dashboard.Output()}, "\n"), clientSecret)
}

func TestAPITokensAreShownOnceAndRevoked(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	b.OnDialog(func(dialog playwright.Dialog) { assert.NoError(t, dialog.Accept()) })
	b.visit("/profile/tokens")
	b.fill("Expires after", "2y")
	b.press("Create token")
	b.refuses(b.labelled("Name"), "lower-case")
	b.refuses(b.labelled("Expires after"), "not a length of time")
	b.fill("Expires after", "30d")
	own := b.createAPIToken("laptop")
	tokenAnswers(t, dashboard, own, "/tokens?all=true", http.StatusOK)
	b.audit("tokens-own")
	b.follow("Clusters")
	b.sees("h1", "Clusters")
	_, err := b.GoBack()
	b.must(err)
	b.sees("#tokens", "laptop")
	b.counts("#new-token", 0)

	b.visit("/teams/default/tokens")
	b.chooseOption("Limit to a template", "development")
	ci := b.createAPIToken("ci")
	b.sees("#tokens", "Team default, member, only the template development")
	tokenAnswers(t, dashboard, ci, "/clusters", http.StatusOK)
	b.audit("tokens-team")
	b.press("Revoke ci")
	b.counts("#tokens", 0)
	tokenAnswers(t, dashboard, ci, "/clusters", http.StatusUnauthorized)

	b.visit("/settings/tokens")
	b.audit("tokens-all")
	b.press("Revoke bootstrap")
	b.counts("#tokens tbody tr", 1)
	tokenAnswers(t, dashboard, dashboard.Token, "/clusters", http.StatusUnauthorized)
}
