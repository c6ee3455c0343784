package sandboxed

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/azure"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func TestOnAzureFailedOrdersAndACrashLeakNothing(t *testing.T) {
	const server = "controlPlane: {count: 1, serverTypes: [standard_d2s_v5], locations: [westeurope-1, westeurope-2]}\n"
	a := startAbroad(t, standin.Azure.Name)
	oneNode := map[string]int{
		azure.Groups: 1, azure.Networks: 1, azure.Firewalls: 1, standin.MachineKind: 1, azure.Disks: 1, azure.Interfaces: 1, azure.Addresses: 1,
	}

	// k3yard dies as Azure accepts a machine for which it has no room.
	require.NoError(t, a.estate.Inject(standin.Faults{SoldOut: []standin.SoldOut{{Location: "westeurope-1"}}, MostMachines: new(1)}))
	killed := make(chan struct{})
	kill := sync.OnceFunc(func() {
		a.k3yard.Kill()
		close(killed)
	})
	a.estate.SetHooks(disturb.Hooks{After: func(call disturb.Call) {
		if call.Method == http.MethodPut && strings.Contains(call.Path, "/virtualMachines/") {
			kill()
		}
	}})
	a.put(server + "pools: [{name: web, count: 1, serverTypes: [standard_b2s], locations: [westeurope-2]}]\n")
	select {
	case <-killed:
	case <-a.ctx.Done():
		require.Fail(t, "no machine was ordered")
	}
	require.NoError(t, a.k3yard.Start(a.ctx))

	c := a.await("the server Ready and the worker Blocked", func(c cluster) bool { return c.nodesIn("Ready") == 1 && c.nodesIn("Blocked") == 1 })
	assert.Equal(t, "westeurope-2", c.server().Location)
	assert.Contains(t, c.Status.Message, "Total Regional Cores quota")
	assert.Equal(t, 2, a.census()[azure.Addresses], "the worker's waits for its machine")

	a.assertWhole(a.create(server + "pools: []\n"))
	a.eventually("the worker's interface and address to go", func() bool { return len(a.estate.Resources()) == len(oneNode) })
	assert.Equal(t, oneNode, a.census())

	group := a.estate.Resources(azure.Groups)[0].Name
	require.NoError(t, a.box.Azure().AddStorageAccount(a.account.Subscription, group, "backups"))
	a.delete()
	assert.Equal(t, map[string]int{azure.Groups: 1, "storageAccounts": 1}, a.census())
}
