//go:build bench

package main

import (
	"context"
	"flag"
	"fmt"
	"time"
)

const (
	restingClusters = 20
	// listingPeriod is k3yard's longest between two listings; its others divide it.
	listingPeriod = 3 * time.Minute
	// listingDrift widens the window, since a period begins only when the last listing has ended.
	listingDrift = 2 * time.Second
)

var idlePeriods = flag.Uint("idle-periods", 1, "polling periods of three minutes over which idle calls are counted")

func measureIdle(ctx context.Context, b *bench) ([]row, error) {
	const account, workers = "main", 3
	r, err := b.startRig(ctx, 1)
	if err != nil {
		return nil, err
	}
	defer r.close()
	token, err := r.addProject(ctx, account)
	if err != nil {
		return nil, err
	}
	names := make([]string, restingClusters)
	for i := range names {
		names[i] = fmt.Sprintf("rest-%d", i)
		if _, err := r.k3yard.PutCluster(ctx, names[i], clusterSpec(names[i], account, controlServers, workers)); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		if err := r.awaitReady(ctx, name, controlServers+workers, time.Second); err != nil {
			return nil, err
		}
	}

	began, periods := time.Now(), time.Duration(max(*idlePeriods, 1))
	progress("idle: counting for %s", periods*listingPeriod)
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(periods * (listingPeriod + listingDrift)):
	}
	requests, err := r.requestsSince(ctx, token, began)
	if err != nil {
		return nil, err
	}
	calls, windows := count(requests), float64(time.Hour)/float64(periods*listingPeriod)
	work := fmt.Sprintf("Idle, %d clusters of %d + %d in one project", restingClusters, controlServers, workers)
	return []row{
		atMost(work, "API calls an hour by k3yard", float64(calls.k3yard)*windows, 360, "%.0f"),
		noted(work, "API calls an hour by the clusters' controllers", float64(calls.controllers)*windows, "%.0f"),
	}, b.saveTimeline("idle.log", began, requests, nil)
}
