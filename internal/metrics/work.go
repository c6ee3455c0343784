package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
)

var (
	operationStart    = describe("operation_start_timestamp_seconds", "When the operation that is under way on a cluster began.", "cluster", "kind")
	operationDuration = describe("operation_duration_seconds", "How long completed operations took.", "kind")
	stepCount         = describe("steps", "A cluster's steps that run, wait for another attempt, or are blocked.", "cluster", "state")
	stepAttempts      = describe("step_attempts_total", "Attempts at steps, by how they ended.", "outcome")
	cloudCalls        = describe("cloud_calls_total", "Calls to an account's cloud, by how they ended.", "account", "provider", "outcome")
	cloudRemaining    = describe("cloud_calls_remaining", "Calls that are left of an allowance, as the cloud last said.", "account", "provider", "allowance")
)

func (s samples) work(v service.Vitals) {
	for _, c := range v.Clusters {
		if operation := c.Status.Operation; operation.EndedAt.IsZero() {
			s.moment(operationStart, operation.StartedAt, c.Name(), string(operation.Kind))
		}
		steps := v.Steps[c.ID]
		s.gauge(stepCount, float64(steps.Running), c.Name(), "running")
		s.gauge(stepCount, float64(steps.Waiting), c.Name(), "waiting")
		s.gauge(stepCount, float64(steps.Blocked), c.Name(), "blocked")
	}
	for _, kind := range []cluster.Phase{cluster.Creating, cluster.Updating, cluster.Deleting} {
		done := v.Operations[kind]
		s <- prometheus.MustNewConstSummary(operationDuration, done.Count, done.Took.Seconds(), nil, string(kind))
	}
	s.counter(stepAttempts, v.Attempts.Done, "done")
	s.counter(stepAttempts, v.Attempts.Failed, "failed")
	s.counter(stepAttempts, v.Attempts.Throttled, "throttled")
	s.counter(stepAttempts, v.Attempts.Blocked, "blocked")
}

func (s samples) clouds(v service.Vitals) {
	providers := providersOf(v)
	for account, usage := range v.Usage {
		for _, outcome := range cloud.CallOutcomes {
			s.counter(cloudCalls, usage.Calls[outcome], account, providers[account], string(outcome))
		}
		for allowance, left := range usage.Remaining {
			s.gauge(cloudRemaining, float64(left), account, providers[account], string(allowance))
		}
	}
}

// providersOf is by the account's name.
func providersOf(v service.Vitals) map[string]string {
	providers := map[string]string{}
	for _, account := range v.Accounts {
		providers[account.Name] = string(account.Provider)
	}
	return providers
}
