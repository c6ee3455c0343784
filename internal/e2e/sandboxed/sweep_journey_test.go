package sandboxed

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/s3"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
)

// operationPatience allows for a hundred restarts on a busy machine.
const operationPatience = 6 * time.Minute

// journey takes one cluster through operations.
type journey struct {
	*world
	weather *weather
	want    endState
}

// operation is something that a person asks for. prepare runs undisturbed, says what the
// cluster is to be afterwards, and returns the request.
type operation struct {
	name    string
	prepare func(*journey) (request func() error)
	// restores says that etcd is stopped on purpose, and that a command can recur in another stage.
	restores bool
}

// trouble disturbs an operation from its request until it has settled.
type trouble func(j *journey, op operation, request func() error)

var (
	creation = operation{name: "create", prepare: func(j *journey) func() error {
		j.want = endState{servers: 3, workers: 1, ordered: 4, version: latest34}
		return j.edit
	}}
	deletion = operation{name: "delete", prepare: func(j *journey) func() error {
		j.want.deleted = true
		return func() error { return j.k3yard.DeleteCluster(j.ctx, shop) }
	}}
)

// routes lie between a creation and a deletion, which only the first route disturbs.
var routes = [][]operation{
	{creation, scaling("scale up", 5, 2), scaling("scale down", 3, 1), deletion},
	{replacement("replace a worker", "web"), replacement("replace a server", "control"), {name: "restore on new servers", prepare: restoreAfterLoss, restores: true}},
	{{name: "upgrade", prepare: upgrade}, {name: "restore in place", prepare: restoreInPlace, restores: true}},
}

func scaling(name string, servers, workers int) operation {
	return operation{name: name, prepare: func(j *journey) func() error {
		j.want.ordered += max(0, servers-j.want.servers) + max(0, workers-j.want.workers)
		j.want.servers, j.want.workers = servers, workers
		j.want.snapshots++
		return j.edit
	}}
}

func replacement(name, pool string) operation {
	return operation{name: name, prepare: func(j *journey) func() error {
		old := j.get().pool(pool)[0].Name
		j.want.gone = append(j.want.gone, old)
		j.want.ordered++
		if pool == "control" {
			j.want.snapshots++
		}
		return func() error { return j.k3yard.AskOfNode(j.ctx, shop, old, "replace") }
	}}
}

func upgrade(j *journey) func() error {
	j.want.version = latest35
	j.want.snapshots++
	return func() error {
		_, err := j.k3yard.Upgrade(j.ctx, shop, scenario.UpgradeRequest{Version: latest35})
		return err
	}
}

func restoreInPlace(j *journey) func() error {
	j.want.snapshots++ // of the state that the restore replaces
	return j.goBack()
}

func restoreAfterLoss(j *journey) func() error {
	request, lost := j.goBack(), j.get().pool("control")
	j.loseMachines(lost...)
	j.restart() // A start lists the project, which is otherwise minutes away.
	j.awaitRecommendation("restore")
	j.want.ordered += len(lost)
	return request
}

func (j *journey) goBack() func() error {
	snapshot := j.snapshotThenChange()
	j.want.snapshots++
	j.want.notes = append(j.want.notes, "before")
	return func() error { return j.k3yard.Restore(j.ctx, shop, scenario.Restore{Snapshot: snapshot.ID}) }
}

func (j *journey) edit() error {
	spec := string(j.spec(shop, controlPlaneOf(j.want.servers)+workers(j.want.workers)+atVersion(j.want.version)+manualToS3))
	shown, err := j.k3yard.PreviewCluster(j.ctx, shop, spec)
	if err == nil {
		_, err = j.k3yard.ConfirmEdit(j.ctx, shop, spec, shown)
	}
	return err
}

func startJourney(t *testing.T) *journey {
	j := &journey{weather: new(weather)}
	box := sandboxtest.StartBehind(t, speed, func(box *sandbox.Sandbox, next http.Handler) http.Handler {
		gate := box.Machines().Gate()
		cloud, buckets := j.weather.over(gate.Guard(disturb.Cloud, next)), gate.Guard(disturb.S3, next)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case strings.HasPrefix(r.URL.Path, sandbox.APIPath+"/"):
				cloud.ServeHTTP(w, r)
			case s3.Takes(r):
				buckets.ServeHTTP(w, r)
			default:
				next.ServeHTTP(w, r)
			}
		})
	})
	j.world = startBeside(t, box)
	j.addAccount()
	j.addStorage()
	return j
}

// travel disturbs each operation of a route, and checks the state after it.
func travel(t *testing.T, route []operation, disturbed trouble) {
	j := startJourney(t)
	if route[0].name != creation.name {
		j.carryOut(creation, undisturbed)
	}
	for _, op := range route {
		j.carryOut(op, disturbed)
	}
	if !j.want.deleted {
		j.carryOut(deletion, undisturbed)
	}
}

func undisturbed(j *journey, _ operation, request func() error) {
	require.NoError(j.t, request())
	j.awaitSettled()
}

func (j *journey) carryOut(op operation, disturbed trouble) {
	ctx, cancel := context.WithTimeout(j.t.Context(), operationPatience)
	j.t.Cleanup(cancel)
	j.ctx = ctx
	began := time.Now()
	disturbed(j, op, op.prepare(j))
	if op.restores {
		require.NoError(j.t, j.box.Machines().ClearIncidents())
	}
	j.assertEndState()
	require.False(j.t, j.t.Failed(), "the state after %q is wrong", op.name)
	j.t.Logf("%s took %s", op.name, time.Since(began).Round(time.Second/10))
	if op.name == creation.name {
		j.remember("note")
		j.want.notes = []string{"note"}
	}
}

// awaitSettled fails for a cluster that is Blocked: none of this may need a person.
func (j *journey) awaitSettled() {
	j.t.Helper()
	if j.want.deleted {
		j.awaitGone()
		return
	}
	j.awaitNamed(shop, func(c cluster) error {
		if err := scenario.Settled(scenario.Cluster{Generation: c.Generation, Status: c.Status.Status}); err != nil {
			return err
		}
		if stage, err := j.stageOfRestore(); err != nil || stage != "" {
			return fmt.Errorf("the restore is %q: %w", stage, err)
		}
		snapshots, err := j.k3yard.Snapshots(j.ctx, shop)
		if err == nil && slices.ContainsFunc(snapshots, func(s scenario.Snapshot) bool { return s.Key == "" }) {
			return fmt.Errorf("not all of %+v are in S3", snapshots)
		}
		return err
	})
}

func (j *journey) serversOrdered() int {
	return j.calls(func(call hetzner.Call) bool { return serverOrder(call) && call.Status == http.StatusCreated })
}

// alongEachRoute runs the routes side by side, and returns when all have ended.
func alongEachRoute(t *testing.T, name string, run func(t *testing.T, route []operation)) {
	t.Run(name, func(t *testing.T) {
		for _, route := range routes {
			t.Run(route[0].name, func(t *testing.T) {
				t.Parallel()
				run(t, route)
			})
		}
	})
}
