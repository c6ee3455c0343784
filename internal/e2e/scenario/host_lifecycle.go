package scenario

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// HostLifecycle builds a cluster on one existing host, uses it with kubectl,
// deletes it, and checks that the host could take another.
type HostLifecycle struct {
	API     *Client
	Account string      // an account of hosts
	Host    HostRequest // the scenario adds it
	Kubectl string      // the program
	// Image has an `echo` command. Without one, no pod is run.
	Image string
}

// Run plays the scenario. After a failure the cluster is left to the caller.
func (h HostLifecycle) Run(ctx context.Context, t *testing.T) {
	host, err := h.API.AddHost(ctx, h.Account, h.Host)
	require.NoError(t, err)
	require.Equal(t, "free", host.State, "%+v", host.Checks)

	life := Lifecycle{API: h.API, Name: "solo", Kubectl: h.Kubectl, Image: h.Image}
	_, err = h.API.PutCluster(ctx, life.Name, fmt.Sprintf("account: %s\ncontrolPlane: {hosts: [%s]}\n", h.Account, host.Name))
	require.NoError(t, err)
	life.use(ctx, t, life.awaitReady(ctx, t))

	require.NoError(t, h.API.DeleteCluster(ctx, life.Name))
	require.NoError(t, h.API.WaitGone(ctx, life.Name))
	require.NoError(t, Wait(ctx, 100*time.Millisecond, func() error {
		host, err := h.API.CheckHost(ctx, h.Account, host.Name)
		if err == nil && host.State != "free" {
			return fmt.Errorf("the host is %s: %+v", host.State, host.Checks)
		}
		return err
	}))
}
