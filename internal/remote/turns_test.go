package remote

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestABastionIsSignedInToByAFewAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bastions := NewPool(Route{}).route.bastions
		var dials atomic.Int32
		refuse := make(chan struct{})
		dial := func(context.Context, string) (net.Conn, error) { //nolint:unparam // The type is a dialer's.
			dials.Add(1)
			<-refuse
			return nil, net.ErrClosed
		}
		var callers sync.WaitGroup
		call := func(address string) {
			callers.Go(func() {
				_, err := bastions.signIn(t.Context(), dial, Login{Address: address})
				assert.ErrorIs(t, err, net.ErrClosed)
			})
		}
		for range 30 {
			call("busy")
		}
		call("another")
		synctest.Wait()
		assert.EqualValues(t, signInsAtOnce+1, dials.Load())
		close(refuse)
		callers.Wait()
		assert.EqualValues(t, 31, dials.Load())
	})
}
