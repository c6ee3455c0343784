//go:build linux && lab

package lab

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

// snapshotThenChange stores a snapshot in S3 and changes the cluster's data afterwards.
// The check that it returns passes once both changes are undone.
func (r *trial) snapshotThenChange(t *testing.T) (id string, isRestored func(*testing.T)) {
	dataIsThere := r.note(t, "precious")
	snapshot, err := r.api.StoreSnapshot(r.ctx, trialName)
	require.NoError(t, err)
	r.run(t, "delete", "configmap/precious", "secret/precious")
	r.run(t, "create", "configmap", "too-late")
	return snapshot.ID, func(t *testing.T) {
		dataIsThere(t)
		assert.NotContains(t, r.fields(t, "configmaps", "{.items[*].metadata.name}"), "too-late")
		r.runsPods(t)
	}
}

// toAbandon names the servers whose loss a restore or a recovery wants confirmed.
func (r *trial) toAbandon(t *testing.T, action string, request map[string]string) []string {
	var preview struct{ Abandon []string }
	require.NoError(t, r.api.Call(r.ctx, http.MethodPost, "/clusters/"+trialName+action+"?dryRun=true", request, http.StatusOK, &preview))
	return preview.Abandon
}

func (r *trial) restoresOntoNewMachines(t *testing.T) {
	servers, workers := r.servers(), r.workers()
	snapshot, isRestored := r.snapshotThenChange(t)
	r.destroy(t, servers...)

	abandon := r.toAbandon(t, "/restore", map[string]string{"snapshot": snapshot})
	require.NoError(t, r.api.Restore(r.ctx, trialName, scenario.Restore{Snapshot: snapshot, Abandon: abandon}))
	r.settle(t, len(servers), len(workers), servers...)
	assert.Equal(t, namesOf(workers), namesOf(r.workers()))
	isRestored(t)
}

func (r *trial) restoresInPlace(t *testing.T) {
	before := namesOf(r.cluster.Status.Nodes)
	snapshot, isRestored := r.snapshotThenChange(t)

	require.NoError(t, r.api.Restore(r.ctx, trialName, scenario.Restore{Snapshot: snapshot}))
	r.settle(t, len(r.servers()), len(r.workers()))
	assert.ElementsMatch(t, before, namesOf(r.cluster.Status.Nodes))
	isRestored(t)
}

func (r *trial) recoversQuorum(t *testing.T) {
	dataIsThere := r.note(t, "in-no-snapshot")
	lost, survivor := r.servers()[:2], r.servers()[2].Name
	r.destroy(t, lost...)

	request := struct {
		Survivor string   `json:"survivor"`
		Abandon  []string `json:"abandon,omitempty"`
	}{survivor, r.toAbandon(t, "/recover", map[string]string{"survivor": survivor})}
	require.NoError(t, r.api.Call(r.ctx, http.MethodPost, "/clusters/"+trialName+"/recover?confirm=true", request, http.StatusAccepted, nil))
	r.settle(t, 3, len(r.workers()), lost...)
	assert.Contains(t, namesOf(r.servers()), survivor)
	dataIsThere(t)
	r.runsPods(t)
}
