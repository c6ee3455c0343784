package sandboxed

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

// killer kills k3yard in the middle of calls, and starts it again.
type killer struct {
	w    *world
	path string
	// mu is held while k3yard is down, and while the test needs an answer from it.
	mu sync.Mutex
	// left is how many more calls of each method are fatal.
	left map[string]int
}

func (k *killer) strike(call hetzner.Call) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !strings.HasPrefix(call.Path, k.path) || k.left[call.Method] == 0 {
		return false
	}
	k.left[call.Method]--
	k.w.k3yard.Kill()
	assert.NoError(k.w.t, k.w.k3yard.Start(k.w.ctx))
	return true
}

func (k *killer) spare(request func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	request()
}

var errNotYet = errors.New("not every machine has got that far")

var moments = map[string]func(*killer) hetzner.Hooks{
	"before the call arrives": func(k *killer) hetzner.Hooks {
		return hetzner.Hooks{Before: func(call hetzner.Call) {
			if k.strike(call) {
				panic(http.ErrAbortHandler)
			}
		}}
	},
	"with the call arriving after the restart": func(k *killer) hetzner.Hooks {
		return hetzner.Hooks{Before: func(call hetzner.Call) { k.strike(call) }}
	},
	"before the reply": func(k *killer) hetzner.Hooks {
		return hetzner.Hooks{After: func(call hetzner.Call) { k.strike(call) }}
	},
}

func TestAKillAtAnyCloudCallDuplicatesAndForgetsNothing(t *testing.T) {
	t.Parallel()
	for _, kind := range orderedKinds {
		spec, calls := oneServer, 1
		switch kind {
		case hetzner.LoadBalancers:
			spec = threeServers
		case hetzner.Servers, hetzner.PlacementGroups:
			spec, calls = oneServer+oneWorker, 2
		}
		for moment, hooks := range moments {
			t.Run(string(kind)+" "+moment, func(t *testing.T) {
				w := start(t)
				k := &killer{w: w, path: pathOf(kind), left: map[string]int{http.MethodPost: calls, http.MethodDelete: calls}}
				w.project.SetHooks(hooks(k))
				defer k.spare(func() { clear(k.left) })

				k.spare(func() { w.put(spec) })
				w.assertBuiltOnce(w.awaitPhase("Ready"))
				k.spare(func() { w.beginDelete("?volumes=delete") })
				w.awaitGone()
				assert.Empty(t, w.project.Resources())
				k.spare(func() { assert.Equal(t, map[string]int{http.MethodPost: 0, http.MethodDelete: 0}, k.left) })
			})
		}
	}
}

// A file on a machine shows each stage as soon as it begins, which a node's phase does not.
func TestAKillAtAnyStageOfSettingUpMachinesFoundsOneCluster(t *testing.T) {
	t.Parallel()
	for stage, file := range map[string]string{
		"changing the host key": "/etc/ssh/k3yard_next_host_key.pub",
		"writing the files":     "/var/lib/k3yard/private-link",
		"starting k3s":          k3sConfigFile,
	} {
		t.Run(stage, func(t *testing.T) {
			w := start(t)
			w.put(threeServers + oneWorker)
			struck := map[string]bool{}
			require.NoError(t, scenario.Wait(w.ctx, pollEvery/50, func() error {
				for _, m := range w.box.Machines().Machines() {
					if _, err := w.box.Machines().ReadFile(m.Name, file); err == nil && !struck[m.Name] {
						struck[m.Name] = true
						w.restart()
					}
				}
				if len(struck) < 4 {
					return errNotYet
				}
				return nil
			}))
			w.assertBuiltOnce(w.awaitPhase("Ready"))
		})
	}
}

// killThrough kills k3yard once the nodes have come to each phase, or gone past it.
func (w *world) killThrough(phases ...string) {
	w.t.Helper()
	for i, phase := range phases {
		w.await("a node that is "+phase, func(c cluster) bool {
			reached := 0
			for _, later := range phases[i:] {
				reached += c.nodesIn(later)
			}
			return reached > 0
		})
		w.restart()
	}
}

func TestAKillInEachPhaseOfANodeFoundsOneCluster(t *testing.T) {
	w := start(t)
	w.put(threeServers + oneWorker)
	w.killThrough("Pending", "Booting", "Installing", "Joining", "Ready")
	w.assertBuiltOnce(w.awaitPhase("Ready"))
}

func TestTheBuiltInSandboxComesBackWithK3yardAfterAKill(t *testing.T) {
	t.Parallel()
	w := startK3yard(t, scenario.Options{Args: []string{"--sandbox", "--sandbox-speed", strconv.Itoa(speed)}})
	w.call(http.MethodGet, "/accounts/sandbox", nil, http.StatusOK, &w.account)
	inspect := func(path, token string, out any) {
		box := scenario.Client{URL: w.account.Proxy, Token: token, HTTP: w.k3yard.HTTP}
		require.NoError(t, json.Unmarshal(must(box.Send(w.ctx, http.MethodGet, path, nil, nil))(w).Body, out))
	}

	w.put(threeServers + oneWorker)
	w.killThrough("Pending", "Booting", "Installing", "Joining", "Ready")
	c := w.awaitPhase("Ready")
	var overview machine.Overview
	inspect("/_sandbox/machines/", "", &overview)
	assert.ElementsMatch(t, c.nodeNames(), each(overview.Machines, func(m machine.Status) string { return m.Name }))
	assert.Equal(t, 1, overview.ClustersFounded)

	// Only the cluster can tell the token of the built-in account.
	token := must(w.kubernetes().CoreV1().Secrets("kube-system").Get(w.ctx, "hcloud", metav1.GetOptions{}))(w).Data["token"]
	count := func() int {
		var resources []hetzner.Resource
		inspect(hetzner.ControlPath+"resources", string(token), &resources)
		return len(resources)
	}
	// A server and two addresses for each node, two groups, and one of each other kind.
	const built = 4*3 + 2 + 4
	assert.Equal(t, built, count())

	w.beginDelete("?volumes=delete")
	w.restart()
	w.eventually("something to go", func() bool { return count() < built })
	w.restart()
	w.awaitGone()
	assert.Zero(t, count())
}
