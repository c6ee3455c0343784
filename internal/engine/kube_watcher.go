package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/kube"
)

// kubeWatcher keeps a watch on the Kubernetes API, through whichever server answers.
type kubeWatcher struct {
	runner *runner
	poke   chan struct{}

	mu      sync.Mutex
	current cluster.KubeState
	client  *kube.Client
}

func (w *kubeWatcher) state() cluster.KubeState {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.current
}

func (w *kubeWatcher) set(state cluster.KubeState, client *kube.Client) {
	w.mu.Lock()
	w.current, w.client = state, client
	w.mu.Unlock()
	events.Signal(w.runner.wake)
}

// awaitClient returns the client of the watch that is running.
func (w *kubeWatcher) awaitClient(ctx context.Context) (client *kube.Client, err error) {
	err = poll(ctx, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if client = w.client; client == nil {
			return fmt.Errorf("the Kubernetes API is out of reach: %w", cmp.Or(w.current.Err, errors.New("no server has answered yet")))
		}
		return nil
	})
	return client, err
}

func (w *kubeWatcher) run(ctx context.Context) {
	if w.runner.latest.Load().Spec.External() {
		w.runExternal(ctx)
		return
	}
	failures := 0
	for turn := 0; ctx.Err() == nil; turn++ {
		c := w.runner.latest.Load()
		servers := c.RunningServers()
		if len(servers) == 0 || c.Deletion != nil {
			select {
			case <-ctx.Done():
			case <-w.poke:
			}
			continue
		}
		answered, err := w.watch(ctx, servers[turn%len(servers)])
		if failures++; answered {
			failures = 0
		}
		// One server's silence is no news until the others have been asked.
		if failures < len(servers) {
			w.set(cluster.KubeState{}, nil)
		} else {
			w.set(cluster.KubeState{Err: err}, nil)
		}
		// Silence from all may be the NAT machine's, which an idle project's listing shows late.
		if c.NAT != nil && failures == len(servers) {
			w.runner.project.expect(cloud.Machine)
		}
		sleep(ctx, reconnectPause(failures/len(servers)))
	}
}

func (w *kubeWatcher) watch(ctx context.Context, server cluster.Node) (answered bool, err error) {
	// The watch ends well before its certificate does, and the next one mints another.
	ctx, cancel := context.WithTimeout(ctx, kube.ClientLifetime/2)
	defer cancel()
	client, err := w.runner.clientThrough(server)
	if err != nil {
		return false, err
	}
	defer client.Close()
	err = client.Watch(ctx, func(state cluster.KubeState) {
		answered = true
		w.set(state, client)
	})
	return answered, err
}

func reconnectPause(failures int) time.Duration {
	return min(firstBackoff<<min(failures, 10), lastBackoff) / 2
}
