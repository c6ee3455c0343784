package browser

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func (b *tab) downloadedKubectl(button string) scenario.Kubectl {
	b.t.Helper()
	download, err := b.ExpectDownload(func() error { return b.named("button", button).Click() })
	b.must(err)
	path, err := download.Path()
	b.must(err)
	kubeconfig, err := os.ReadFile(path)
	b.must(err)
	kubectl, err := scenario.NewKubectl(scenario.Place{}, "kubectl", b.t.TempDir(), string(kubeconfig))
	b.must(err)
	return kubectl
}

func TestKubeconfigsAreDownloadedListedAndRevoked(t *testing.T) {
	t.Parallel()
	b, dashboard := signedIn(t)
	works := func(kubectl scenario.Kubectl) error {
		_, err := kubectl.ReadyNodes(t.Context())
		return err
	}
	b.visit("/profile/kubeconfigs")
	b.sees("#live", "No clusters to connect to")
	create(b, dashboard, "shop")
	_, err := dashboard.WaitPhase(t.Context(), "shop", "Ready")
	b.must(err)

	forAll := b.downloadedKubectl("Download kubeconfig")
	b.sees("#held", "Never")
	b.must(works(forAll))
	b.visit("/profile/kubeconfigs")
	assert.NotContains(t, b.text("#held"), "Never")
	b.sees("#held", "Simulated")
	b.audit("profile-kubeconfigs")

	b.follow("shop")
	b.sees("#access", "You are an admin of this cluster.")
	direct := b.downloadedKubectl("Download direct kubeconfig")
	b.counts("#held tbody tr", 2)
	b.sees("#held", email)
	b.audit("access-held")

	b.press("Revoke")
	b.counts("#held tbody tr", 1)
	require.ErrorContains(t, works(forAll), "You must be logged in")
	b.must(works(direct))

	var last scenario.Kubeconfig
	for range 26 {
		last, err = dashboard.PersonalKubeconfig(t.Context(), "shop")
		b.must(err)
	}
	b.follow("Next")
	b.counts("#held tbody tr", 2)
	b.audit("access-paged")
	b.fill("Holder or id", last.ID)
	b.press("Search")
	b.counts("#held tbody tr", 1)
	b.press("Revoke")
	b.sees("#no-match", "No kubeconfig matches")
}
