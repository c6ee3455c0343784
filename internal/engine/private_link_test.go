package engine

import (
	"context"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/node"
)

func TestAMachineThatNeverGetsItsPrivateAddressIsBlockedByName(t *testing.T) {
	const links = `[{"ifname":"eth0","addr_info":[{"local":"192.0.2.5"}]},{"ifname":"ens10","address":"86:00:00:00:00:aa","addr_info":[{"local":"10.0.0.50"}]}]`
	synctest.Test(t, func(t *testing.T) {
		n := cluster.Node{PublicIP: netip.MustParseAddr("192.0.2.5"), PrivateIP: netip.MustParseAddr("10.0.0.5"), PrivateMAC: "86:00:00:00:00:aa"}
		var ran []node.Command
		began := time.Now()
		err := awaitPrivateAddress(t.Context(), func(_ context.Context, _ cluster.Node, command node.Command) (string, error) {
			ran = append(ran, command)
			return links, nil
		}, "web-1", n)
		require.EqualError(t, err, "web-1 was given the private address 10.0.0.5, but no interface there has it.")
		assert.True(t, final(err))
		assert.Equal(t, interfaceWait, time.Since(began))
		assert.Contains(t, ran, node.RaiseInterface("ens10"))
	})
}
