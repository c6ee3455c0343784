package browser

import (
	"net/http"
	"os/exec"
	"regexp"
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func TestSomeoneIsInvitedResetAndRemoved(t *testing.T) {
	t.Parallel()
	const guestEmail, secondPassword = "new.colleague@example.com", "another long password"
	admin, dashboard := signedIn(t)
	admin.OnDialog(func(dialog playwright.Dialog) { _ = dialog.Accept() })
	require.NoError(t, dashboard.Call(t.Context(), http.MethodPut, "/clusters/shop",
		map[string]string{"name": "shop", "account": "sandbox", "template": "single-node"}, http.StatusAccepted, nil))
	require.NoError(t, dashboard.Call(t.Context(), http.MethodPost, "/invitations", map[string]string{"email": "later@example.com"}, http.StatusCreated, nil))

	admin.visit("/people/invite?team=default")
	admin.press("Create invitation")
	admin.refuses(admin.labelled("Email"), "Give an email address")
	admin.audit("people-invite")
	admin.fill("Email", guestEmail)
	admin.press("Create invitation")
	invitation := admin.text("#issued-link")
	admin.audit("people-link")

	guest := openTab(t, dashboard.URL)
	guest.visit(invitation)
	guest.audit("people-join")
	guest.fill("Password", password)
	guest.press("Create account")
	guest.follow("Your profile")
	guest.fill("New password", secondPassword)
	guest.press("Change password")
	guest.refuses(guest.labelled("Current password"), "not your current password")
	guest.fill("Current password", password)
	guest.press("Change password")
	guest.sees("main", "Your password is changed")
	guest.sees("#sign-ins", "This browser")
	guest.audit("people-profile")

	admin.visit("/teams/default")
	admin.press("Add to team")
	admin.refuses(admin.labelled("Email"), "Nobody has this address")
	admin.audit("people-members")
	_, err := admin.labelled("Role of " + guestEmail).SelectOption(playwright.SelectOptionValues{Values: &[]string{"owner"}})
	admin.must(err)
	admin.press("Change the role of " + guestEmail)
	admin.sees("h1", "Team default")
	admin.follow("People")
	admin.sees("tbody", "default owner")
	admin.audit("people")
	admin.press("Revoke the invitation of later@example.com")
	admin.counts("#invitations", 0)

	admin.follow(guestEmail)
	admin.sees("h1", guestEmail)
	admin.audit("people-person")
	admin.press("Reset password")
	reset := admin.text("#issued-link")
	guest.visit("/profile")
	guest.sees("h1", "Sign in")
	guest.visit(reset)
	guest.fill("Password", password)
	guest.press("Set password")
	guest.sees("h1", "Clusters")

	_, err = admin.Reload()
	admin.must(err)
	admin.press("Remove")
	admin.sees("main", "The cloud token of account sandbox")
	admin.audit("people-departure")
	guest.visit("/profile")
	guest.sees("h1", "Sign in")
	for _, link := range []string{invitation, reset} {
		assert.NotContains(t, dashboard.Output(), link[len(link)-20:])
	}
}

func TestALockedOutAdminRecovers(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	dashboard, err := scenario.StartDashboard(t.Context(), scenario.Options{Binary: binary, DataDir: dataDir})
	require.NoError(t, err)
	t.Cleanup(dashboard.Kill)
	var invitation struct{ Path string }
	require.NoError(t, dashboard.Call(t.Context(), http.MethodPost, "/invitations", map[string]any{"email": email, "admin": true}, http.StatusCreated, &invitation))
	b := openTab(t, dashboard.URL)
	b.visit(invitation.Path)
	b.fill("Password", "a password soon forgotten")
	b.press("Create account")
	b.press("Sign out")
	b.sees("h1", "Sign in")

	run := func() (string, error) {
		output, err := exec.CommandContext(t.Context(), binary, "recover", "--data-dir", dataDir, "--url", dashboard.URL, email).CombinedOutput()
		return string(output), err
	}
	output, err := run()
	require.Error(t, err)
	assert.Contains(t, output, "stop it")
	dashboard.Kill()
	output, err = run()
	require.NoError(t, err, output)
	require.NoError(t, dashboard.Start(t.Context()))

	b.visit(regexp.MustCompile(`http://\S+`).FindString(output))
	b.fill("Password", password)
	b.press("Set password")
	b.follow("People")
	b.sees("tbody", "Admin")
}
