package sandboxed

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

func TestTheBuiltInHostsAreConfirmedBuiltOnAndComeBackAfterAKill(t *testing.T) {
	t.Parallel()
	w := startK3yard(t, scenario.Options{Args: []string{"--sandbox", "--sandbox-speed", strconv.Itoa(speed)}})
	w.account.Name = "sandbox-hosts"
	states := map[string]string{}
	for _, listed := range must(w.k3yard.Hosts(w.ctx, w.account.Name))(w) {
		h := must(w.k3yard.CheckHost(w.ctx, w.account.Name, listed.Name))(w)
		require.Equal(t, "unconfirmed", h.State, "%+v", h)
		states[h.Name] = must(w.k3yard.TrustHost(w.ctx, w.account.Name, h.Name, h.PresentedFingerprint))(w).State
	}
	assert.Equal(t, map[string]string{
		"gate": "bastion", "rack-1": "free", "rack-2": "free", "rack-3": "free", "shelf-1": "free", "shelf-2": "free", "veteran": "failed",
	}, states)

	w.create(onHosts("rack-1", "shelf-1"))
	w.restart()
	w.put(onHosts("rack-1", "shelf-1, shelf-2"))
	w.await("three Ready nodes", func(c cluster) bool { return c.Status.Phase == "Ready" && c.nodesIn("Ready") == 3 })
}
