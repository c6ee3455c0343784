//go:build bench

package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

const (
	controlServers = 3
	// readyPoll is slow enough not to load k3yard, and counts against it.
	readyPoll = 250 * time.Millisecond
)

// floor is the longest chain of the sandbox's delays in a creation. Workers add nothing
// to it: they boot beside the servers, and join in less time than one further server.
func floor() time.Duration {
	const boot, install, firstServer, furtherServer, chart = 10 * time.Second, 8 * time.Second, 15 * time.Second, 10 * time.Second, 10 * time.Second
	cloud := hetzner.DefaultDelays()
	running := 2*cloud.Call + cloud.CreateServer + cloud.StartServer // The network is ordered first.
	// The volume driver's chart needs a node that the cloud controller's chart has initialised.
	return running + boot + install + firstServer + max((controlServers-1)*furtherServer, 2*chart)
}

// creation is what one new cluster took, from just before its PUT until it was Ready.
type creation struct {
	workers int
	took    time.Duration
	calls   tally
	// mostLogins is the count of the machine that was signed in to most often.
	mostLogins int64
}

func (c creation) work() string { return fmt.Sprintf("%d + %d", controlServers, c.workers) }

func (c creation) nodes() float64 { return float64(controlServers + c.workers) }

func (c creation) timeRow() row {
	return noted(c.work(), fmt.Sprintf("Until Ready (floor %.1f s)", floor().Seconds()), c.took.Seconds(), "%.1f s")
}

func (c creation) ratio() float64 { return c.took.Seconds() / floor().Seconds() }

func (c creation) rows(mostRatio, mostCalls float64) []row {
	return []row{
		c.timeRow(),
		atMost(c.work(), "Times the floor", c.ratio(), mostRatio, "%.3f"),
		atMost(c.work(), "API calls by k3yard", float64(c.calls.k3yard), mostCalls, "%.0f"),
		noted(c.work(), "API calls by the cluster's controllers", float64(c.calls.controllers), "%.0f"),
		atMost(c.work(), "SSH connections a node, at most", float64(c.mostLogins), 2, "%.0f"),
	}
}

func measureCreate(ctx context.Context, b *bench) ([]row, error) {
	c, err := b.create(ctx, 3)
	if err != nil {
		return nil, err
	}
	return c.rows(1.10, 45), nil
}

// measureLarge also makes a tenth of the workers, to compare the growth with that of the work.
func measureLarge(ctx context.Context, b *bench) ([]row, error) {
	var tenth, whole creation
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { tenth, err = b.create(ctx, 10); return err })
	group.Go(func() (err error) { whole, err = b.create(ctx, 96); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	growth, work := tenth.work()+" to "+whole.work(), whole.nodes()/tenth.nodes()
	return append(whole.rows(1.15, 250),
		tenth.timeRow(),
		noted(tenth.work(), "API calls by k3yard", float64(tenth.calls.k3yard), "%.0f"),
		atMost(growth, "Growth of the time above the floor", (whole.ratio()-1)/(tenth.ratio()-1), work, "%.1f times"),
		atMost(growth, "Growth of the API calls", float64(whole.calls.k3yard)/float64(tenth.calls.k3yard), work, "%.1f times"),
	), nil
}

func (b *bench) create(ctx context.Context, workers int) (creation, error) {
	const name, account = "shop", "main"
	c := creation{workers: workers}
	r, err := b.startRig(ctx, 1)
	if err != nil {
		return c, err
	}
	defer r.close()
	token, err := r.addProject(ctx, account)
	if err != nil {
		return c, err
	}

	began := time.Now()
	if _, err := r.k3yard.PutCluster(ctx, name, clusterSpec(name, account, controlServers, workers)); err != nil {
		return c, err
	}
	if err := r.awaitReady(ctx, name, controlServers+workers, readyPoll); err != nil {
		return c, err
	}
	c.took = time.Since(began)

	requests, err := r.requestsSince(ctx, token, began)
	if err != nil {
		return c, err
	}
	c.calls = count(requests)
	machines, err := r.machines(ctx)
	if err != nil {
		return c, err
	}
	for _, m := range machines {
		c.mostLogins = max(c.mostLogins, m.Connections)
	}
	lines, err := r.clusterLog(ctx, name)
	if err != nil {
		return c, err
	}
	return c, b.saveTimeline(fmt.Sprintf("create-%d+%d.log", controlServers, workers), began, requests, lines)
}

func (r *rig) awaitReady(ctx context.Context, name string, nodes int, every time.Duration) error {
	return scenario.Wait(ctx, every, func() error {
		cluster, err := r.k3yard.Cluster(ctx, name)
		if err != nil {
			return scenario.Hopeless(err)
		}
		if err := scenario.InPhase("Ready")(cluster); err != nil {
			return err
		}
		if len(cluster.Status.Nodes) != nodes {
			return scenario.Hopeless(fmt.Errorf("%s is Ready with %d nodes, not %d", name, len(cluster.Status.Nodes), nodes))
		}
		return nil
	})
}
