package sandboxed

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
)

type restorePlan struct {
	Lost                  []struct{ Name string }
	Abandon, Consequences []string
}

type recoveryGuide struct {
	Healthy     bool
	Recommended string
}

type recoveryRequest struct {
	Survivor string   `json:"survivor"`
	Abandon  []string `json:"abandon,omitempty"`
}

// remember makes a ConfigMap, and memories lists those that it made.
func (w *world) remember(name string) {
	w.t.Helper()
	note := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"memory": "true"}}}
	must(w.kubernetes().CoreV1().ConfigMaps("default").Create(w.ctx, note, metav1.CreateOptions{}))(w)
}

func (w *world) memories() []string {
	w.t.Helper()
	list := must(w.kubernetes().CoreV1().ConfigMaps("default").List(w.ctx, metav1.ListOptions{LabelSelector: "memory"}))(w)
	return each(list.Items, func(m corev1.ConfigMap) string { return m.Name })
}

// snapshotThenChange leaves a snapshot that holds only "before", and a cluster that holds only "after".
func (w *world) snapshotThenChange() scenario.Snapshot {
	w.t.Helper()
	w.remember("before")
	snapshot := w.storeSnapshot()
	require.NoError(w.t, w.kubernetes().CoreV1().ConfigMaps("default").Delete(w.ctx, "before", metav1.DeleteOptions{}))
	w.remember("after")
	return snapshot
}

func (w *world) restoreSnapshot(id string) {
	w.t.Helper()
	require.NoError(w.t, w.k3yard.Restore(w.ctx, shop, scenario.Restore{Snapshot: id}))
}

// restoreStage is empty while no restore is under way.
func (w *world) restoreStage() string {
	w.t.Helper()
	return must(w.stageOfRestore())(w)
}

func (w *world) stageOfRestore() (string, error) {
	var c struct {
		Status struct{ Restore struct{ Stage string } }
	}
	err := w.k3yard.Call(w.ctx, http.MethodGet, "/clusters/shop", nil, http.StatusOK, &c)
	return c.Status.Restore.Stage, err
}

// awaitRestored also checks that the record, the cloud, Kubernetes and etcd agree on the nodes.
func (w *world) awaitRestored(memories ...string) cluster {
	w.t.Helper()
	c := w.awaitNamed(shop, func(c cluster) error {
		if err := inPhase("Ready")(c); err != nil {
			return err
		} else if stage := w.restoreStage(); stage != "" {
			return fmt.Errorf("the restore is still %s", stage)
		}
		return nil
	})
	assert.Equal(w.t, memories, w.memories())
	assert.ElementsMatch(w.t, c.nodeNames(), w.names(hetzner.Servers))
	nodes := must(w.kubernetes().CoreV1().Nodes().List(w.ctx, metav1.ListOptions{}))(w)
	assert.ElementsMatch(w.t, c.nodeNames(), each(nodes.Items, func(n corev1.Node) string { return n.Name }))
	for _, server := range c.pool("control") {
		assert.Len(w.t, must(w.box.Machines().Members(server.Name))(w), len(c.pool("control")), server.Name)
	}
	assert.Equal(w.t, 1, w.box.Machines().ClustersFounded())
	return c
}

func (w *world) loseMachines(nodes ...scenario.Node) {
	w.t.Helper()
	for _, node := range nodes {
		server := got(w.console().Server.GetByName(w.ctx, node.Name))(w)
		w.finish(got(w.console().Server.DeleteWithResult(w.ctx, server))(w).Action)
	}
}

func (w *world) awaitRecommendation(way string) {
	w.t.Helper()
	w.until(func() error {
		var guide recoveryGuide
		if w.call(http.MethodGet, "/clusters/shop/recovery", nil, http.StatusOK, &guide); guide.Recommended != way {
			return fmt.Errorf("want the guide to recommend %s, and have %+v", way, guide)
		}
		return nil
	})
}

func TestARestoreInPlaceGoesBackInTimeAndCanBeUndone(t *testing.T) {
	w := startWithStorage(t)
	before := w.create(threeServers + oneWorker + manualToS3)
	request := scenario.Restore{Snapshot: w.snapshotThenChange().ID}

	var plan restorePlan
	w.call(http.MethodPost, "/clusters/shop/restore?dryRun=true", request, http.StatusOK, &plan)
	assert.Empty(t, plan.Lost)
	assert.Regexp(t, "is lost.*taken first.*contents of volumes.*API stops", strings.Join(plan.Consequences, " "))
	w.refused(http.MethodPost, "/clusters/shop/restore", request, http.StatusConflict)
	w.refused(http.MethodPost, "/clusters/shop/recover?confirm=true", recoveryRequest{Survivor: before.server().Name}, http.StatusConflict)
	assert.Empty(t, w.restoreStage())

	w.restoreSnapshot(request.Snapshot)
	assert.ElementsMatch(t, before.nodeNames(), w.awaitRestored("before").nodeNames())

	w.restoreSnapshot(w.awaitSnapshots("safety", "manual")[0].ID)
	w.awaitRestored("after")
}

func TestARestoreOrdersNewMachinesAfterEveryServerIsLost(t *testing.T) {
	t.Parallel()
	for name, servers := range map[string]string{"one server": oneServer, "three servers": threeServers} {
		t.Run(name, func(t *testing.T) {
			w := startWithStorage(t)
			before := w.create(servers + oneWorker + manualToS3)
			snapshot := w.snapshotThenChange()
			w.loseMachines(before.pool("control")...)
			w.restart() // A start lists the project, which is otherwise minutes away.
			w.awaitRecommendation("restore")

			w.restoreSnapshot(snapshot.ID)
			after := w.awaitRestored("before")
			assert.Len(t, after.pool("control"), len(before.pool("control")))
			assert.Equal(t, before.worker().Name, after.worker().Name)
			w.deleteLeavesNothing()
		})
	}
}

func TestADeletedClusterIsRebuiltFromItsArchive(t *testing.T) {
	w := startWithStorage(t)
	before := w.create(oneServer + oneWorker + manualToS3)
	snapshot := w.snapshotThenChange()
	var live, archived struct{ Token string }
	w.call(http.MethodPost, "/clusters/shop/snapshot-token", nil, http.StatusOK, &live)
	assert.Equal(t, w.k3sConfig(before.server().Name).Token, live.Token)
	w.deleteLeavesNothing()
	w.restart()

	archive := "/archives/" + before.ID
	assert.Equal(t, []string{snapshot.Key}, w.storedKeys())
	w.call(http.MethodPost, archive+"/snapshot-token", nil, http.StatusOK, &archived)
	assert.Equal(t, live, archived)
	var preview dryRun
	w.call(http.MethodPost, archive+"/rebuild?dryRun=true", nil, http.StatusOK, &preview)
	assert.Equal(t, before.Status.Cost.Monthly, preview.Cost.Monthly)

	w.call(http.MethodPost, archive+"/rebuild", nil, http.StatusAccepted, nil)
	assert.NotEqual(t, before.ID, w.awaitRestored("before").ID)

	own := w.storeSnapshot()
	w.refused(http.MethodDelete, archive, nil, http.StatusConflict)
	w.call(http.MethodDelete, archive+"?confirm=true", nil, http.StatusNoContent, nil)
	assert.Equal(t, []string{own.Key}, w.storedKeys())
}

func TestACorruptedObjectIsRefusedBeforeAnythingIsStopped(t *testing.T) {
	w := startWithStorage(t)
	w.create(oneServer + manualToS3)
	snapshot := w.snapshotThenChange()
	w.shell(snapshot.Node, "rm /var/lib/rancher/k3s/server/db/snapshots/"+snapshot.File)
	require.NoError(t, w.box.S3().Corrupt(s3.Bucket, bucketFolder+"/"+snapshot.Key))

	w.restoreSnapshot(snapshot.ID)
	assert.Regexp(t, "checksum|damaged", w.awaitPhase("Blocked").Status.Blocks[0].Message)
	assert.Equal(t, "fetching", w.restoreStage())
	assert.Equal(t, []string{"after"}, w.memories())

	w.call(http.MethodDelete, "/clusters/shop/restore", nil, http.StatusAccepted, nil)
	w.await("the block to lift", func(c cluster) bool { return c.Status.Phase != "Blocked" })
	w.awaitRestored("after")
}

func TestLostQuorumIsRecoveredFromTheSurvivor(t *testing.T) {
	w := start(t)
	servers := w.create(threeServers + oneWorker).pool("control")
	w.remember("latest")
	gone, silent, survivor := servers[0], servers[1].Name, servers[2].Name
	w.afflict(machine.Fault{Kind: machine.Dies, Match: silent})
	w.loseMachines(gone)
	w.awaitRecommendation("mend")
	w.eventually("the warning", func() bool { return w.warningsOn("recovery") != "" })

	const path = "/clusters/shop/recover"
	w.refused(http.MethodPost, path+"?confirm=true", recoveryRequest{Survivor: silent}, http.StatusConflict)
	assert.Contains(t, w.refused(http.MethodPost, path+"?confirm=true", recoveryRequest{Survivor: survivor}, http.StatusConflict).Detail, silent)
	w.call(http.MethodPost, path+"?confirm=true", recoveryRequest{Survivor: survivor, Abandon: []string{silent}}, http.StatusAccepted, nil)

	after := w.awaitRestored("latest")
	assert.Len(t, after.pool("control"), 3)
	assert.Contains(t, after.nodeNames(), survivor)
	assert.NotContains(t, after.nodeNames(), silent)
}

func TestARestoreSurvivesAKillAtEachStage(t *testing.T) {
	w := startWithStorage(t)
	before := w.create(threeServers + oneWorker + manualToS3)
	w.restoreSnapshot(w.snapshotThenChange().ID)
	w.killAtEachStageOfTheRestore()
	assert.ElementsMatch(t, before.nodeNames(), w.awaitRestored("before").nodeNames())
}

func (w *world) killAtEachStageOfTheRestore() {
	w.t.Helper()
	var killedAt []string
	require.NoError(w.t, scenario.Wait(w.ctx, pollEvery/20, func() error {
		stage := w.restoreStage()
		if stage == "" {
			return nil
		}
		if !slices.Contains(killedAt, stage) {
			killedAt = append(killedAt, stage)
			w.restart()
		}
		return fmt.Errorf("the restore is still %s, and the cluster %s", stage, w.get().Status.Status)
	}))
	w.t.Log("killed while", killedAt)
	assert.NotEmpty(w.t, killedAt)
}
