package sandboxed

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func (r nodeReport) certificateDays() int {
	return int(time.Until(r.Certificates.Expire).Round(24*time.Hour) / (24 * time.Hour))
}

func (w nodeWorld) ageCertificates(days int) {
	for _, node := range w.built.nodeNames() {
		require.NoError(w.t, w.box.Machines().AgeCertificates(node, time.Duration(days)*24*time.Hour))
	}
}

func TestAgedCertificatesAreWarnedOfAndRenewedOneServerAtATime(t *testing.T) {
	w := start(t).withNodes(threeServers + oneWorker)
	worker := w.built.worker().Name
	// A drain that cannot end keeps the worker from its renewal, so that the warning stays to be read.
	w.place(scenario.Workload{Name: "front", Node: worker, MinAvailable: 1})
	w.do("drain", worker)
	w.ageCertificates(30)

	warned := w.checkUpUntil("old certificates on the worker", func(r nodeReport) bool {
		expire := r.node(worker).CertificatesExpire
		return time.Until(expire) < 31*24*time.Hour && r.warning("certificates") != ""
	})
	assert.Equal(t, 30, warned.certificateDays())
	assert.Contains(t, warned.warning("certificates"), warned.Certificates.Expire.Format(time.DateOnly))

	w.do("withdraw", worker)
	renewed := w.seen("new certificates", func(r nodeReport) bool {
		restarting := 0
		for _, n := range r.Nodes {
			if n.Role == "control-plane" && n.Visit != nil && n.Visit.Stage != "booked" {
				restarting++
			}
		}
		require.LessOrEqual(t, restarting, 1)
		return r.atRest() && r.certificateDays() == 365
	})
	assert.Empty(t, renewed.warning("certificates"))
	assert.Empty(t, w.box.Machines().Incidents())
}

func TestCertificatesAreRenewedOnRequestWhateverTheirAge(t *testing.T) {
	w := start(t).withNodes(oneServer + oneWorker)
	w.ageCertificates(200)
	aged := w.checkUpUntil("the age", func(r nodeReport) bool { return r.certificateDays() == 200 })
	assert.Empty(t, aged.warning("certificates"))
	assert.WithinDuration(t, time.Now().AddDate(10, 0, 0), aged.Certificates.AuthoritiesExpire, 4*24*time.Hour)
	boot := w.boot(w.built.worker().Name)

	var foreseen scenario.Consequences
	w.call(http.MethodPost, "/clusters/shop/certificates/renew?dryRun=true", nil, http.StatusOK, &foreseen)
	assert.Contains(t, foreseen.Warnings[0], "Kubernetes API is down")
	w.ask("certificates/renew")
	renewed := w.seen("new certificates", func(r nodeReport) bool { return r.atRest() && r.certificateDays() == 365 })
	assert.Equal(t, aged.Certificates.AuthoritiesExpire, renewed.Certificates.AuthoritiesExpire)
	assert.Equal(t, boot, w.boot(w.built.worker().Name))
	assert.Len(t, must(w.ctl.ReadyNodes(w.ctx))(w.world), 2, "a kubeconfig from before still works")
}
