package sandboxed

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

func TestOnOtherCloudsAKillAtEveryChangeDuplicatesAndForgetsNothing(t *testing.T) {
	t.Parallel()
	for _, provider := range otherClouds {
		for _, moment := range []string{"with the call arriving after the restart", "before the reply"} {
			t.Run(provider+" "+moment, func(t *testing.T) {
				a := startAbroad(t, provider)
				k := &killer{w: a.world, left: map[string]int{}}
				struck := map[string]bool{}
				a.estate.SetHooks(onceForEachChange(k, moments[moment](k), struck))
				defer k.spare(func() { k.path = "nothing" })

				k.spare(func() { a.put(sized(1, 1)) })
				c := a.awaitPhase("Ready")
				k.spare(func() { a.assertWhole(c) })
				for kind, count := range a.census() {
					// Firewall rules aside, there is one of a kind for the cluster or for each node.
					assert.True(t, count <= len(c.Status.Nodes) || strings.Contains(strings.ToLower(kind), "firewall"), "%d of the kind %s", count, kind)
				}
				k.spare(func() { a.beginDelete("?volumes=delete") })
				a.awaitGone()
				assert.Empty(t, a.estate.Resources())
				assert.Empty(t, a.box.Machines().Machines())
				k.spare(func() {
					assert.GreaterOrEqual(t, len(struck), 8, "making and deleting a network, a firewall and two machines")
					assert.Zero(t, slices.Max(slices.Collect(maps.Values(k.left))))
				})
			})
		}
	}
}

// onceForEachChange arms a killer for the first call that changes something at each path, and notes those in seen.
func onceForEachChange(k *killer, hooks disturb.Hooks, seen map[string]bool) disturb.Hooks {
	once := func(hook func(disturb.Call)) func(disturb.Call) {
		if hook == nil {
			return nil
		}
		return func(call disturb.Call) {
			key, fatal := call.Method+call.Path, false
			k.spare(func() {
				if fatal = !seen[key] && !strings.Contains(call.Path, "/operations/"); fatal {
					seen[key] = true
					k.left[call.Method]++
				}
			})
			if fatal {
				hook(call)
			}
		}
	}
	return disturb.Hooks{Before: once(hooks.Before), After: once(hooks.After)}
}

func TestOnOtherCloudsADeleteOvertakesAnOrderThatAKillLeftUnderWay(t *testing.T) {
	onOtherClouds(t, func(t *testing.T, a abroad) {
		var once sync.Once
		struck := make(chan struct{})
		a.estate.SetHooks(disturb.Hooks{After: func(call disturb.Call) {
			if !strings.HasSuffix(call.Path, "/instances") && !strings.Contains(call.Path, "/virtualMachines/") {
				return
			}
			once.Do(func() {
				defer close(struck)
				asked := a.k3yard.DeleteCluster(a.ctx, shop)
				a.k3yard.Kill()
				assert.NoError(t, errors.Join(asked, a.k3yard.Start(a.ctx)))
			})
		}})
		a.put(sized(3, 0))
		select {
		case <-struck:
		case <-a.ctx.Done():
			require.FailNow(t, "no machine was ordered")
		}
		a.awaitGone()
		assert.Empty(t, a.estate.Resources())
		assert.Empty(t, a.box.Machines().Machines())
	})
}

func TestTheBuiltInSandboxHasAnAccountOnEachCloudThatOutlastsAKill(t *testing.T) {
	t.Parallel()
	w := startK3yard(t, scenario.Options{Args: []string{"--sandbox", "--sandbox-speed", strconv.Itoa(speed)}})
	for _, provider := range otherClouds {
		w.account.Name = "sandbox-" + provider
		w.putNamed(provider, "controlPlane: {count: 1}\n")
	}
	for _, provider := range otherClouds {
		w.awaitNamed(provider, func(c cluster) error {
			if len(c.Status.Nodes) == 0 || c.server().PublicIP == "" {
				return errNotYet
			}
			return nil
		})
	}
	w.restart()
	for _, provider := range otherClouds {
		assert.Len(t, w.awaitNamed(provider, inPhase("Ready")).Status.Nodes, 1)
		w.call(http.MethodDelete, "/clusters/"+provider+"?volumes=delete", nil, http.StatusAccepted, nil)
	}
	for _, provider := range otherClouds {
		require.NoError(t, w.k3yard.WaitGone(w.ctx, provider))
	}
}
