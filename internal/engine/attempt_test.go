package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
)

const testToken = "the-projects-token"

// unreadable is a cloud that can never be listed, and gives one answer to a change.
type unreadable struct {
	cloud.Provider
	err error
}

func (u unreadable) PowerOn(context.Context, cloud.Resource) error { return u.err }
func (u unreadable) Listing() cloud.Listing                        { return cloud.Listing{Err: u.err} }
func (u unreadable) Close()                                        {}
func (u unreadable) Refresh(context.Context) (time.Time, error) {
	return time.Now().Add(10 * time.Second), u.err
}

func newSecrets(t *testing.T) *pki.Secrets {
	secrets, err := pki.NewSecrets("shop")
	require.NoError(t, err)
	return secrets
}

func runnerAnswered(t *testing.T, err error) *runner {
	project := &Project{}
	project.link.Store(&link{token: testToken, provider: unreadable{err: err}})
	return newRunner(nil, &cluster.Cluster{}, newSecrets(t), project)
}

func TestHowAnAttemptEnds(t *testing.T) {
	passing, throttled := errors.New("502 for "+testToken), &cloud.ThrottledError{Until: time.Unix(2e9, 0)}
	for name, c := range map[string]struct {
		err              error
		overdue          bool
		attempts         int
		trouble, blocked string
	}{
		"done":               {},
		"done late":          {overdue: true},
		"overtaken":          {err: errOvertaken, overdue: true},
		"a passing failure":  {err: passing, trouble: "502 for [secret]; trying again"},
		"throttled and late": {err: throttled, overdue: true, trouble: throttled.Error()},
		"failing for long":   {err: passing, overdue: true, blocked: "within 5 minutes: 502 for [secret]."},
		"undone for long":    {overdue: true, attempts: mostFruitless + 1, blocked: "keeps being undone"},
		"a limit":            {err: fmt.Errorf("%w: servers", cloud.ErrLimit), blocked: "limit is reached: servers"},
		"a refused token":    {err: cloud.ErrCredentials, blocked: "token was refused"},
	} {
		t.Run(name, func(t *testing.T) {
			j := job{step: stepOf(plan.PowerOn), attempts: c.attempts}
			if !c.overdue {
				j.deadline = time.Now().Add(time.Hour)
			}
			ended := runnerAnswered(t, c.err).attempt(t.Context(), j, &cluster.Cluster{})
			assert.Equal(t, c.trouble, ended.trouble)
			assert.Equal(t, errors.Is(c.err, throttled), ended.resumeAt.Equal(throttled.Until))
			require.Equal(t, c.blocked != "", ended.block != nil)
			if ended.block != nil {
				assert.Contains(t, ended.block.Message, c.blocked)
				assert.NotEmpty(t, ended.block.Advice)
			}
		})
	}
}

func TestAWaitBlocksAtItsDeadlineUnlessItIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := runnerAnswered(t, nil)
		j := job{step: stepOf(plan.AwaitBalancer), deadline: time.Now().Add(5 * time.Minute)}
		j.step.Subject = "API load balancer"
		ended := r.attempt(t.Context(), j, &cluster.Cluster{})
		assert.WithinDuration(t, j.deadline, time.Now(), 0)
		require.NotNil(t, ended.block)
		assert.Equal(t, "Waiting for the API load balancer did not succeed within 5 minutes.", ended.block.Message)

		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		assert.Nil(t, r.attempt(cancelled, j, &cluster.Cluster{}).block)
	})
}

func TestAStoredClusterIsResumedBlocksInTimeAndLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	synctest.Test(t, func(t *testing.T) {
		db, err := store.Open(t.TempDir(), "")
		require.NoError(t, err)
		defer db.Close()
		record := clustertest.Cluster(t, "")
		plan.Begin(record, cluster.Creating, time.Now())
		require.NoError(t, db.CreateAccount(&cloud.Account{Name: "main"}, &cloud.Credentials{Token: testToken}))
		require.NoError(t, db.CreateClusters(store.NewCluster{Record: record, Secrets: newSecrets(t)}))

		e := New(db, &events.Broker{}, func(cloud.Account, cloud.Credentials) (cloud.Provider, error) {
			return unreadable{err: errors.New("502 for " + testToken)}, nil
		}, slog.New(slog.DiscardHandler))
		defer e.Close()
		require.NoError(t, e.Resume())
		phaseAfter := func(wait time.Duration) cluster.Phase {
			time.Sleep(wait)
			synctest.Wait()
			record, err = db.Cluster("shop")
			require.NoError(t, err)
			return record.Status.Phase
		}
		assert.Equal(t, cluster.Creating, phaseAfter(4*time.Minute))
		assert.Equal(t, cluster.Blocked, phaseAfter(2*time.Minute))

		_, _, err = db.UpdateCluster("shop", func(c *cluster.Cluster) error { c.Retries++; return nil })
		require.NoError(t, errors.Join(err, e.Wake("shop")))
		assert.Equal(t, cluster.Creating, phaseAfter(time.Minute))

		log, err := db.Log(record.ID, 0)
		require.NoError(t, err)
		assert.Contains(t, fmt.Sprint(log), "502 for [secret]")
		assert.NotContains(t, fmt.Sprint(log, record), testToken)
	})
}
