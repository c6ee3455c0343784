package sandboxed

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

// recoverable is RKE2 with Windows workers on Azure, and k3s on Compute Engine.
func (a abroad) recoverable(workers int) string {
	if a.account.Provider == standin.Azure.Name {
		return withWindows("v1.36", fmt.Sprintf("os: windows, count: %d", workers)) + manualToS3
	}
	return sized(1, workers) + manualToS3
}

func TestOnOtherCloudsAClusterIsReviewedAfterARestoreAndRebuiltAfterItsDeletion(t *testing.T) {
	onOtherClouds(t, func(t *testing.T, a abroad) {
		a.addStorage()
		first := a.create(a.recoverable(1))
		backup := a.backUpK3yard()
		a.put(a.recoverable(2))
		grown := a.awaitEdited()
		require.Len(t, grown.Status.Nodes, 3)
		a.k3yard.Kill()
		built := a.estate.Resources()

		w := a.restoreK3yard(backup)
		w.requireOutcome(shop, "differs", "machine-added", "size")
		w.decide("/clusters/shop/resume", "{}", http.StatusAccepted)
		w.reopenForBootstrapToken()
		resumed := a.awaitEdited()
		assert.ElementsMatch(t, grown.nodeNames(), resumed.nodeNames())
		assert.ElementsMatch(t, built, a.estate.Resources())
		for _, name := range resumed.nodeNames() {
			assert.NotEmpty(t, must(a.k3yard.NodeLog(a.ctx, shop, name))(a.world), "k3yard should get into %s", name)
		}

		a.snapshotThenChange()
		a.deleteLeavesNothing()
		a.call(http.MethodPost, "/archives/"+first.ID+"/rebuild", nil, http.StatusAccepted, nil)
		rebuilt := a.await("the rebuilt cluster", func(c cluster) bool { return c.Status.Phase == "Ready" && a.restoreStage() == "" })
		assert.NotEqual(t, first.ID, rebuilt.ID)
		assert.Len(t, rebuilt.Status.Nodes, 3)
		assert.Equal(t, []string{"before"}, a.memories())
		a.assertWhole(rebuilt)
	})
}

func TestKillsDuringAnUpgradeARestoreAndAShrinkLeaveRKE2Whole(t *testing.T) {
	w := startWithStorage(t)
	rest := oneWorker + manualToS3
	before := w.create(threeServers + rest + onRKE2("v1.35"))

	must(w.k3yard.Upgrade(w.ctx, shop, scenario.UpgradeRequest{Version: "v1.36"}))(w)
	w.assertEveryNodeRuns(w.killAtEachStage(), rke2Latest36)
	assert.Empty(t, w.box.Machines().Incidents())

	w.restoreSnapshot(w.snapshotThenChange().ID)
	w.killAtEachStageOfTheRestore()
	assert.ElementsMatch(t, before.nodeNames(), w.awaitRestored("before").nodeNames())

	require.NoError(t, w.box.Machines().ClearIncidents())
	w.confirmEdit(oneServer + rest + onRKE2("v1.36"))
	c := w.killAtEachStage()
	w.assertNothingLeftOver(c)
	w.assertJoinsAServer(c, c.worker())
	assert.Equal(t, []string{"before"}, w.memories())
}
