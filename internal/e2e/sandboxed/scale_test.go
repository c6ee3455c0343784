package sandboxed

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

func controlPlaneOf(count int) string {
	return fmt.Sprintf("controlPlane: {count: %d, serverTypes: [cx23], locations: [fsn1, nbg1, hel1]}\n", count)
}

func TestPoolsGrowShrinkAndGoOnlyAsConfirmed(t *testing.T) {
	w := start(t)
	w.create(oneServer + oneWorker)
	w.put(oneServer + "pools: [{name: web, count: 3, serverTypes: [cx33], locations: [fsn1]}, {name: batch, serverTypes: [cx23]}]")
	require.Len(t, w.awaitEdited().Status.Nodes, 5)
	kubectl, front := w.shopKubectl(), scenario.Workload{Name: "front", Pool: "web", Replicas: 3, MinAvailable: 2}
	must(kubectl.Deploy(w.ctx, front))(w)

	smaller := oneServer + oneWorker
	shown := w.previewEdit(smaller)
	assert.Equal(t, []string{"38.95", "14.98", "-23.97"}, []string{shown.Cost.MonthlyBefore, shown.Cost.Monthly, shown.Cost.MonthlyChange})
	refusal := w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, smaller), http.StatusConflict)
	for _, name := range shown.Names("destroy", "server") {
		assert.Contains(t, refusal.Detail, name)
	}
	w.refused(http.MethodPut, "/clusters/shop?confirm="+shown.Confirm, w.spec(shop, oneServer+workers(0)), http.StatusConflict)
	assert.EqualValues(t, 2, w.get().Generation)

	survivor := w.editTo(smaller, 3).worker().Name
	assert.Equal(t, []string{survivor, survivor, survivor}, must(kubectl.AwaitWorkload(w.ctx, front))(w))
	assert.EqualValues(t, 3, w.put(smaller).Generation, "the same spec changes nothing")

	var history struct{ Items []struct{ By, Diff string } }
	w.call(http.MethodGet, "/clusters/shop/specs", nil, http.StatusOK, &history)
	require.Len(t, history.Items, 3)
	assert.Equal(t, "token:bootstrap", history.Items[0].By)
	assert.Contains(t, history.Items[0].Diff, "-  - name: batch")
	w.refused(http.MethodGet, "/clusters/shop/specs/4", nil, http.StatusNotFound)
	w.deleteLeavesNothing()
}

func TestTheControlPlaneGoesFromOneToThreeToFiveToOne(t *testing.T) {
	w := start(t)
	w.create(controlPlaneOf(1) + oneWorker)
	require.NoError(t, w.shopKubectl().WriteNote(w.ctx, "note", "kept"))
	assert.Equal(t, []string{"api"}, w.previewEdit(controlPlaneOf(3)+oneWorker).Names("create", "load balancer"))
	w.editTo(controlPlaneOf(3)+oneWorker, 0)
	for _, incident := range w.box.Machines().Incidents() {
		assert.Equal(t, 1, incident.Voters, "only a lone server may restart without a majority beside it")
	}
	require.NoError(t, w.box.Machines().ClearIncidents())
	assert.Len(t, w.editTo(controlPlaneOf(5)+oneWorker, 0).pool("control"), 5)

	w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, controlPlaneOf(1)+oneWorker), http.StatusConflict)
	w.refused(http.MethodPut, "/clusters/shop?confirm=true", w.spec(shop, controlPlaneOf(2)+oneWorker), http.StatusUnprocessableEntity)
	c := w.editTo(controlPlaneOf(1)+oneWorker, 4)
	assert.Equal(t, "https://"+c.server().PublicIP+":6443", c.Status.Endpoint)
	assert.Equal(t, "kept", must(w.shopKubectl().ReadNote(w.ctx, "note"))(w))
	assert.Empty(t, w.box.Machines().Incidents())
}

func TestANodeWithLocalVolumesGoesLastAndOnlyByTheirNames(t *testing.T) {
	w := start(t)
	holder := w.create(oneServer + workers(2)).pool("web")[1].Name
	require.NoError(t, w.shopKubectl().MakeLocalVolume(w.ctx, "disk", holder))
	w.awaitProgress("a local volume", func(n nodeProgress) bool { return len(n.LocalVolumes) > 0 })
	assert.Equal(t, holder, w.editTo(oneServer+workers(1), 1).worker().Name)

	none := w.spec(shop, oneServer+"pools: []")
	for _, query := range []string{"", "?confirm=true", "?confirm=true&loseVolumes=default/other", "?loseVolumes=default/disk"} {
		assert.Contains(t, w.refused(http.MethodPut, "/clusters/shop"+query, none, http.StatusConflict).Detail, "loseVolumes=default/disk", query)
	}
	w.call(http.MethodPut, "/clusters/shop?confirm=true&loseVolumes=default/other,default/disk", none, http.StatusAccepted, nil)
	c := w.awaitEdited()
	assert.Len(t, c.Status.Nodes, 1)
	w.assertNothingLeftOver(c)
}

func TestACancelledShrinkRestsUntilItIsResumed(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + oneWorker)
	kubectl := w.shopKubectl()
	must(kubectl.Deploy(w.ctx, scenario.Workload{Name: "front", Pool: "web", MinAvailable: 1}))(w)
	w.confirmEdit(oneServer + "pools: []")
	w.awaitProgress("a drain", func(n nodeProgress) bool { return n.Leaving.Stage == "draining" && n.Cordoned })
	w.ask("pause")
	w.restart()

	// Once k3yard has seen this cordon, it has had its chance to go on.
	require.NoError(t, kubectl.DeleteBudget(w.ctx, "front"))
	must(kubectl.Run(w.ctx, "cordon", c.server().Name))(w)
	w.awaitProgress("the server's cordon", func(n nodeProgress) bool { return n.Pool == "control" && n.Cordoned })
	assert.Equal(t, []string{c.worker().Name}, must(kubectl.WorkloadNodes(w.ctx, "front"))(w))
	assert.Len(t, w.names(hetzner.Servers), 2)

	must(kubectl.Run(w.ctx, "uncordon", c.server().Name))(w)
	w.ask("retry")
	c = w.await("Ready", func(c cluster) bool { return c.Status.Phase == "Ready" })
	assert.Len(t, c.Status.Nodes, 1)
	w.assertNothingLeftOver(c)
}

func TestKillsInTheMiddleOfAShrinkDestroyOnlyWhatWasConfirmed(t *testing.T) {
	w := start(t)
	before := w.create(controlPlaneOf(3) + workers(2))
	doomed := w.confirmEdit(controlPlaneOf(1) + workers(1))
	c := w.killAtEachStage()
	assert.Len(t, doomed, 3)
	assert.ElementsMatch(t, before.nodeNames(), append(doomed, c.nodeNames()...))
	w.assertNothingLeftOver(c)
	assert.Empty(t, w.box.Machines().Incidents())
}
