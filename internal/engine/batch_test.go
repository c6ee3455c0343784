package engine

import (
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
)

func TestChangesThatWaitShareATransactionAndItsEnd(t *testing.T) {
	for name, failure := range map[string]error{"stored": nil, "disk full": store.ErrDiskFull} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var record cluster.Cluster
				commits, written := 0, make(chan error)
				b := newBatcher(func(change recordChange) (*cluster.Cluster, error) {
					commits++
					assert.NoError(t, change(&record))
					return &record, <-written
				})
				count := func(c *cluster.Cluster) error { c.Retries++; return nil }
				refuse := func(*cluster.Cluster) error { return errOvertaken }

				var callers sync.WaitGroup
				ends := make(chan error, 4)
				for _, change := range []recordChange{count, count, refuse, count} {
					callers.Go(func() { _, err := b.update(change); ends <- err })
					synctest.Wait()
				}
				written <- nil
				require.NoError(t, <-ends)
				synctest.Wait()
				assert.Empty(t, ends, "a change was reported before it was written")

				written <- failure
				callers.Wait()
				assert.ElementsMatch(t, []error{failure, errOvertaken, failure}, []error{<-ends, <-ends, <-ends})
				assert.Equal(t, 2, commits)
				assert.Equal(t, 3, record.Retries)
			})
		})
	}
}
