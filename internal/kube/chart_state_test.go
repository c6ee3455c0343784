package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
)

func TestAChartIsInstalledOnlyByItsOwnJobAndRelease(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*helmView)
		want   cluster.AddonState
	}{
		"all is well":                    {func(*helmView) {}, cluster.AddonInstalled},
		"a revision without a hash":      {func(h *helmView) { h.revisions[1].configHash = "" }, cluster.AddonInstalled},
		"the job of an earlier version":  {func(h *helmView) { h.jobs[0].mark-- }, cluster.AddonWaiting},
		"the revision of an earlier job": {func(h *helmView) { h.revisions[1].configHash = "EF" }, cluster.AddonInstalling},
		"a job that ends well in vain":   {func(h *helmView) { h.revisions[1].status = "failed" }, cluster.AddonFailed},
		"a job that keeps crashing":      {func(h *helmView) { h.jobs[0].succeeded, h.pods[0].crashed = false, true }, cluster.AddonFailed},
		"a pod that has not started":     {func(h *helmView) { h.jobs[0].succeeded, h.pods[0].started = false, false }, cluster.AddonWaiting},
		"a deleted chart":                {func(h *helmView) { h.charts[0].deleting = true }, cluster.AddonUninstalling},
	} {
		h := helmView{
			charts: []seenChart{{KubeChart: cluster.KubeChart{Name: "certs", Namespace: "own"}, mark: 7}},
			jobs:   []seenJob{{name: "helm-install-certs", uid: "job", mark: 7, configHash: "SHA256=ABCD", succeeded: true}},
			pods:   []jobPod{{job: "job", started: true}},
			revisions: []revision{
				{release: "certs", namespace: "own", number: 1, status: "failed"},
				{release: "certs", namespace: "own", number: 2, status: "deployed", configHash: "ABC"},
				{release: "certs", namespace: "other", number: 3, status: "failed"},
			},
		}
		c.change(&h)
		assert.Equal(t, c.want, h.states()[0].State, name)
	}
}
