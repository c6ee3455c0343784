package sandboxed

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func webPoolOf(count int, serverType, location string) string {
	return fmt.Sprintf("pools: [{name: web, count: %d, serverTypes: [%s], locations: [%s]}]\n", count, serverType, location)
}

func TestANewTypeLocationAndImageEachRollThroughAPool(t *testing.T) {
	w := start(t)
	w.create(oneServer + workers(2))
	w.requireSuccessorsFirst(map[string]int{"web": 2})
	assert.Empty(t, w.previewEdit(oneServer+webPoolOf(2, "cx23, cx33", "nbg1, fsn1")).Confirm, "further choices replace nothing")

	w.editTo(oneServer+webPoolOf(2, "cx23", "fsn1"), 2)
	w.editTo(oneServer+webPoolOf(2, "cx23", "nbg1"), 2)
	for _, n := range w.editTo(oneServer+"pools: [{name: web, count: 2, image: debian-13}]", 2).pool("web") {
		server := w.server(n.Name)
		assert.Equal(t, []string{"cx23", "nbg1", "debian-13"}, []string{server.ServerType.Name, server.Location.Name, server.Image.Name})
	}
	assert.Equal(t, 3+6, w.calls(serverOrder))
}

func TestANewTypeLocationAndImageRollThroughTheControlPlane(t *testing.T) {
	t.Parallel()
	for _, count := range []int{1, 3} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			w := start(t)
			w.create(fmt.Sprintf("controlPlane: {count: %d, serverTypes: [cx23], locations: [fsn1]}\n", count) + oneWorker)
			require.NoError(t, w.shopKubectl().WriteNote(w.ctx, "note", "kept"))
			w.requireSuccessorsFirst(map[string]int{"control": count})

			next := fmt.Sprintf("controlPlane: {count: %d, serverTypes: [cx33], locations: [hel1], image: debian-13}\n", count)
			for _, n := range w.editTo(next+oneWorker, count).pool("control") {
				server := w.server(n.Name)
				assert.Equal(t, []string{"cx33", "hel1", "debian-13"}, []string{server.ServerType.Name, server.Location.Name, server.Image.Name})
			}
			assert.Equal(t, "kept", must(w.shopKubectl().ReadNote(w.ctx, "note"))(w))
			assert.Empty(t, w.box.Machines().Incidents())
		})
	}
}

func TestAReplacementStaysWithItsCloudVolumes(t *testing.T) {
	w := start(t)
	w.create(oneServer + oneWorker)
	kubectl, db := w.shopKubectl(), scenario.Workload{Name: "db", Pool: "web", Claim: "data"}
	require.NoError(t, kubectl.MakeClaim(w.ctx, "data"))
	must(kubectl.Deploy(w.ctx, db))(w)

	moved := oneServer + webPoolOf(1, "cx23", "hel1")
	w.eventually("a warning about the volumes", func() bool {
		return strings.Contains(fmt.Sprint(w.previewEdit(moved).Warnings), "use cloud volumes in fsn1")
	})
	successor := w.editTo(moved, 1).worker()
	assert.Equal(t, []string{"cx23", "fsn1"}, []string{successor.ServerType, successor.Location})
	assert.Equal(t, []string{successor.Name}, must(kubectl.AwaitWorkload(w.ctx, db))(w))
	assert.Len(t, w.names(hetzner.Volumes), 1)
}

func TestAnEditCanBeTakenBackHalfWay(t *testing.T) {
	w := start(t)
	before := w.create(oneServer + workers(2))
	w.afflict(machine.Fault{Kind: machine.NeverBoots, Count: 1})
	require.Len(t, w.confirmEdit(oneServer+webPoolOf(2, "cx23", "fsn1")), 2)
	w.await("a successor", func(c cluster) bool { return c.nodesIn("Booting") == 1 })

	assert.ElementsMatch(t, before.nodeNames(), w.editTo(oneServer+workers(2), 1).nodeNames())
}

func TestKillsInTheMiddleOfAReplacementOrderEachSuccessorOnce(t *testing.T) {
	w := start(t)
	w.create(controlPlaneOf(3) + oneWorker)
	w.requireSuccessorsFirst(map[string]int{"control": 3, "web": 1})
	doomed := w.confirmEdit("controlPlane: {count: 3, serverTypes: [cx33], locations: [fsn1, nbg1, hel1]}\n" + webPoolOf(1, "cx23", "fsn1"))
	c := w.killAtEachStage()
	require.Len(t, doomed, 4)
	for _, name := range doomed {
		assert.NotContains(t, c.nodeNames(), name)
	}
	assert.Equal(t, 8, w.calls(func(call hetzner.Call) bool { return serverOrder(call) && call.Status == http.StatusCreated }))
	w.assertNothingLeftOver(c)
	assert.Empty(t, w.box.Machines().Incidents())
}

// announceRetirement adds the account behind an endpoint whose catalogue says that a type will go.
func (w *world) announceRetirement(serverType string, at time.Time) {
	endpoint := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/server_types" {
			w.box.ServeHTTP(rw, r)
			return
		}
		reply := httptest.NewRecorder()
		w.box.ServeHTTP(reply, r)
		var list schema.ServerTypeListResponse
		assert.NoError(w.t, json.NewDecoder(reply.Body).Decode(&list))
		for _, t := range list.ServerTypes {
			for i := range t.Locations {
				if t.Name == serverType {
					t.Locations[i].Deprecation = &schema.DeprecationInfo{Announced: time.Now(), UnavailableAfter: at}
				}
			}
		}
		rw.Header().Set("Content-Type", "application/json")
		assert.NoError(w.t, json.NewEncoder(rw).Encode(list))
	}))
	w.t.Cleanup(endpoint.Close)
	w.account.Endpoint = endpoint.URL + "/v1"
	w.addAccount()
}

func TestATypeThatIsBeingRetiredIsWarnedOfUntilItIsReplaced(t *testing.T) {
	w := startWithoutAccount(t)
	at := time.Now().UTC().AddDate(0, 2, 0)
	w.announceRetirement("cx33", at)
	warning := "cx33 in fsn1 is being retired, and cannot be ordered after " + at.Format(time.DateOnly) + "."
	warnings := func() string {
		var c struct {
			Status struct{ Warnings json.RawMessage }
		}
		w.call(http.MethodGet, "/clusters/shop", nil, http.StatusOK, &c)
		return string(c.Status.Warnings)
	}
	assert.Contains(t, w.previewEdit(oneServer+oneWorker+noCloudToken).Warnings, warning)
	w.create(oneServer + oneWorker + noCloudToken)
	assert.Contains(t, warnings(), warning)
	w.editTo(oneServer+webPoolOf(1, "cx23", "fsn1")+noCloudToken, 1)
	assert.NotContains(t, warnings(), "retired")
}
