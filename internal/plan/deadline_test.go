package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

func TestOrdersAndDeletionsGetTheTimeThatTheirProviderTakes(t *testing.T) {
	for provider, minutes := range map[cluster.ProviderName]struct{ order, deleting, going time.Duration }{
		cluster.Hetzner: {5, 5, 4},
		cluster.Azure:   {15, 20, 19},
	} {
		t.Run(string(provider), func(t *testing.T) {
			w := newWorld(t, "controlPlane: {count: 1}\npools: []")
			deadlineOf := func(action plan.Action) time.Duration {
				w.runUntil(action)
				w.Spec.Provider = provider
				defer func() { w.Spec.Provider = "" }()
				for _, step := range plan.Next(w.Cluster, w.observe()) {
					if step.Action == action {
						return step.Deadline()
					}
				}
				return 0
			}
			assert.Equal(t, minutes.order*time.Minute, deadlineOf(plan.CreateMachine))
			w.settle()
			w.Deletion = &cluster.Deletion{}
			assert.Equal(t, minutes.deleting*time.Minute, deadlineOf(plan.Delete))
			w.find(cloud.Machine, "").State = cloud.Deleting
			assert.Equal(t, minutes.going*time.Minute, deadlineOf(plan.AwaitGone))
		})
	}
}
