package sandboxed

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

type orphan struct {
	Kind, ID, Name, Location, Monthly, ClusterID, Cluster, Obstacle string
	Kept                                                            bool
}

func (o orphan) path() string { return "/accounts/main/orphans/" + o.Kind + "/" + o.ID }

func (w *world) orphans() []orphan {
	w.t.Helper()
	var page struct{ Items []orphan }
	w.call(http.MethodGet, "/accounts/main/orphans", nil, http.StatusOK, &page)
	return page.Items
}

func TestAKeptVolumeIsAnOrphanThatNamesItsCluster(t *testing.T) {
	w := start(t)
	c := w.create(oneServer)
	w.deployShop(w.kubernetes())
	assert.Empty(t, w.orphans())
	w.beginDelete("?volumes=keep")
	w.awaitGone()

	orphans := w.orphans()
	require.Len(t, orphans, 1)
	kept := orphans[0]
	assert.Regexp(t, `^0\.[1-9]\d$`, kept.Monthly)
	assert.Equal(t, orphan{
		Kind: "volume", ID: kept.ID, Name: w.names(hetzner.Volumes)[0], Location: "fsn1", Monthly: kept.Monthly, ClusterID: c.ID, Cluster: shop, Kept: true,
	}, kept)
	assert.Equal(t, []string{"confirm"}, locations(w.refused(http.MethodDelete, kept.path(), nil, http.StatusUnprocessableEntity)))

	w.inject(hetzner.Faults{Revoked: true})
	w.refused(http.MethodGet, "/accounts/main/orphans", nil, http.StatusServiceUnavailable)
	w.project.Clear()
	w.call(http.MethodDelete, kept.path()+"?confirm="+kept.Name, nil, http.StatusAccepted, nil)
	assert.Empty(t, w.project.Resources())
}

func TestAnotherInstallationsClusterIsListedAndGoesOnlyPieceByPieceOnRequest(t *testing.T) {
	first := start(t)
	c := first.create(threeServers)
	built := first.project.Resources()
	first.k3yard.Kill()

	w := startK3yard(t, scenario.Options{})
	w.box, w.project, w.account = first.box, first.project, first.account
	w.addAccount()
	orphans := w.orphans()
	assert.ElementsMatch(t, []string{"firewall", "load-balancer", "network", "placement-group", "server", "server", "server", "ssh-key"},
		each(orphans, func(o orphan) string { return o.Kind }))
	network := orphans[slices.IndexFunc(orphans, func(o orphan) bool { return o.Kind == "network" })]
	assert.Equal(t, []string{c.ID, ""}, []string{network.ClusterID, network.Cluster})
	w.refused(http.MethodDelete, network.path()+"?confirm="+network.Name, nil, http.StatusConflict)
	assert.Equal(t, built, w.project.Resources())

	w.eventually("the last orphan to go", func() bool {
		orphans = w.orphans()
		for _, o := range orphans {
			if o.Obstacle == "" {
				w.call(http.MethodDelete, o.path()+"?confirm="+o.Name, nil, http.StatusAccepted, nil)
			}
		}
		return len(orphans) == 0
	})
	assert.Empty(t, w.project.Resources())
}
