package browser

import (
	"os"
	"testing"

	"github.com/mxschmitt/playwright-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func TestAMemberIsInvitedMeetsTheBudgetIsApprovedWorksAndIsRemoved(t *testing.T) {
	t.Parallel()
	admin, dashboard := signedIn(t)
	admin.OnDialog(func(dialog playwright.Dialog) { _ = dialog.Accept() })
	admin.setUpPayments()
	member := openTab(t, dashboard.URL)
	member.visit(admin.inviteToPayments("member@example.com"))
	member.fill("Password", password)
	member.press("Create account")
	member.sees("h1", "Clusters")
	member.counts(`nav a[href="/accounts"], nav a[href="/people"]`, 0)

	member.follow("New cluster")
	member.click("#preset-development")
	member.fill("Name", "checkout")
	member.sees("#quote", "over the team's monthly budget of €10.00")
	member.audit("self-service-over-budget")
	member.press("Ask for approval")
	member.sees("#approval-state", "Pending")

	admin.follow("Approvals")
	admin.follow("Create checkout")
	admin.press("Approve")
	admin.sees("#approval-state", "Approved")

	member.follow("Clusters")
	member.follow("checkout")
	member.sees("#phase", "Ready")
	kubectl := member.downloadKubeconfig()
	nodes, err := kubectl.Run(t.Context(), "get", "nodes")
	require.NoError(t, err)
	assert.Contains(t, nodes, "checkout-")
	_, err = kubectl.Run(t.Context(), "get", "secret", "hcloud", "--namespace", "kube-system")
	require.ErrorContains(t, err, "forbidden")

	admin.follow("Teams")
	admin.audit("teams")
	admin.follow("payments")
	admin.sees("#usage", "of €10.00")
	admin.audit("team")
	admin.follow("member@example.com")
	admin.press("Remove")
	admin.sees("main", "checkout")
	_, err = kubectl.Run(t.Context(), "get", "nodes")
	require.ErrorContains(t, err, "You must be logged in")
	member.sees("h1", "Sign in")

	admin.follow("Audit log")
	for _, action := range []string{"team.create", "cluster.create", "kubeconfig.issue"} {
		admin.sees("main", action)
	}
}

func (b *tab) setUpPayments() {
	b.follow("Teams")
	b.follow("New team")
	b.fill("Name", "payments")
	b.fill("Monthly budget", "1,000")
	b.press("Create team")
	b.refuses(b.labelled("Monthly budget"), "not an amount")
	b.audit("team-new")
	b.fill("Monthly budget", "10")
	b.press("Create team")
	b.sees("h1", "Team payments")

	b.follow("Edit limits")
	b.must(b.labelled("Only from templates").Check())
	b.audit("team-limits")
	b.press("Save limits")
	b.sees("#building", "Only from templates")

	b.follow("Cloud accounts")
	b.follow("sandbox")
	b.sees("main", "controls the whole Hetzner project")
	b.must(b.labelled("Every team").Uncheck())
	b.must(b.labelled("payments").Check())
	b.audit("account-grant")
	b.press("Save access")
	b.sees("tbody", "for payments")
}

func (b *tab) inviteToPayments(address string) (link string) {
	b.visit("/people/invite?team=payments")
	b.fill("Email", address)
	b.press("Create invitation")
	return b.text("#issued-link")
}

func (b *tab) downloadKubeconfig() scenario.Kubectl {
	b.follow("Kubeconfig")
	download, err := b.ExpectDownload(func() error { return b.named("button", "Download kubeconfig").Click() })
	b.must(err)
	path, err := download.Path()
	b.must(err)
	file, err := os.ReadFile(path)
	b.must(err)
	kubectl, err := scenario.NewKubectl(scenario.Place{}, "kubectl", b.t.TempDir(), string(file))
	b.must(err)
	return kubectl
}
