package browser

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func TestAnAdminReviewsARestoredK3yard(t *testing.T) {
	t.Parallel()
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g laptop"
	ctx, p := t.Context(), startSandbox(t)
	dashboard, setUp := startDashboard(t)
	b := openTab(t, dashboard.URL)
	b.visit(setUp)
	b.enter(password, "Create admin")
	b.sees("h1", "Clusters")
	require.NoError(t, dashboard.AddAccount(ctx, scenario.Account{Name: "main", Provider: "hetzner", Token: p.Token, Endpoint: p.URL + "/v1", Proxy: p.URL, Mirror: p.URL + "/mirror"}))
	put := func(name string, workers int) {
		_, err := dashboard.PutCluster(ctx, name, fmt.Sprintf("{name: %s, account: main, sshKeys: [%s], controlPlane: {count: 1}, pools: [{name: web, count: %d}]}", name, key, workers))
		require.NoError(t, err)
	}
	settle := func(name string) {
		_, err := dashboard.WaitFor(ctx, name, scenario.Settled)
		require.NoError(t, err)
	}
	put("shop", 0)
	put("blog", 0)
	settle("shop")
	settle("blog")
	backup := filepath.Join(t.TempDir(), "k3yard.backup")
	require.NoError(t, dashboard.BackUpTo(ctx, backup))
	put("shop", 1)
	require.NoError(t, dashboard.DeleteCluster(ctx, "blog"))
	settle("shop")
	require.NoError(t, dashboard.WaitGone(ctx, "blog"))

	b.visit("about:blank")
	require.NoError(t, dashboard.MoveTo(ctx, t.TempDir(), backup))
	link, _, err := dashboard.Reviewer(ctx, 1)
	require.NoError(t, err)
	b.excuse("503|422")
	b.visit(dashboard.URL + "/clusters")
	b.sees("main", "restored from a backup")
	b.audit("review-suspended")
	b.visit(link)
	b.press("Begin the review")
	b.sees("#review-shop", "has been added since, and is adopted")
	b.sees("#review-blog", "k3yard does not build it again")
	b.audit("review")

	b.click("#review-shop input[name=sshKeys]")
	b.press("Resume shop")
	b.counts("#review-shop", 0)
	b.press("Reopen access")
	b.sees("#flash", "No admin could sign in")
	b.click("input[name=people]")
	b.press("Reopen access")
	b.sees("h1", "Access is open again")
	b.follow("Sign in")
	b.enter(password, "Sign in")
	b.follow("blog")
	b.sees("main", "until an admin has reviewed the cluster")
	b.audit("review-held-cluster")
	b.follow("Review it")
	b.fill("Type blog to forget it", "blog")
	b.press("Forget blog")
	b.sees("main", "Nothing to review")
}
