//go:build bench

package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"time"
)

var (
	fleetSize = flag.Int("clusters", 100, "how many clusters the large fleet has")
	keptIn    = flag.String("keep", "", "folder in which the fleets are kept, and found again by the next run (default none)")
)

// pageRequests is how often each kind of page is asked for.
const pageRequests = 500

// fleetFigures are those that are compared between the sizes. Times are in milliseconds.
type fleetFigures struct {
	work                           string
	memory                         residence
	list, overview, nodes, restart float64
}

// measureFleet measures a tenth of the fleet, and then the whole, on which it adds streams, the gateway and a first visit.
func measureFleet(ctx context.Context, b *bench) ([]row, error) {
	if *fleetSize < 10 || *fleetSize%10 != 0 {
		return nil, errors.New("the number of clusters must be a multiple of 10")
	}
	tenth, _, err := b.measureSize(ctx, *fleetSize/10)
	if err != nil {
		return nil, err
	}
	whole, further, err := b.measureSize(ctx, *fleetSize, measureGateway, measureFirstLoad, measureStreams)
	if err != nil {
		return slices.Concat(tenth.rows(), further), err
	}
	return slices.Concat(tenth.rows(), whole.rows(), growth(tenth, whole), further), nil
}

func (b *bench) measureSize(ctx context.Context, clusters int, further ...func(context.Context, *fleet) ([]row, error)) (figures fleetFigures, rows []row, err error) {
	f, err := b.openFleet(ctx, filepath.Join(cmp.Or(*keptIn, b.scratch), fmt.Sprint("fleet-", clusters)), clusters)
	if err != nil {
		return figures, nil, err
	}
	defer f.stop()
	figures.work = fmt.Sprintf("Fleet of %d, with %d nodes", clusters, clusters*(fleetServers+fleetWorkers))
	if err := f.awaitConnected(ctx); err != nil {
		return figures, nil, err
	}
	progress("%s: connected", figures.work)
	admin, err := signIn(ctx, f.k3yard.URL, f.notes.Password)
	if err != nil {
		return figures, nil, err
	}
	if err := f.timePages(ctx, admin, &figures); err != nil {
		return figures, nil, err
	}
	if figures.memory, err = f.highestResidence(ctx, watchedFor); err != nil {
		return figures, nil, err
	}
	for _, measure := range further {
		more, err := measure(ctx, f)
		if rows = append(rows, more...); err != nil {
			return figures, rows, err
		}
	}
	figures.restart, err = f.timeRestart(ctx, admin)
	return figures, rows, err
}

func (f *fleet) timePages(ctx context.Context, admin *visitor, figures *fleetFigures) error {
	var list, overview, nodes timings
	for i := range pageRequests {
		name := clusterName(i % f.clusters)
		load := func(path string) func() error {
			return func() error { return admin.load(ctx, path, name) }
		}
		onPage := fmt.Sprint("/clusters?page=", 1+i%f.clusters/clustersOnPage)
		if err := errors.Join(list.time(load(onPage)), overview.time(load("/clusters/"+name)), nodes.time(load("/clusters/"+name+"/nodes"))); err != nil {
			return err
		}
	}
	figures.list, figures.overview, figures.nodes = list.percentile(99), overview.percentile(99), nodes.percentile(99)
	progress("%s: medians of the pages: %.1f, %.1f and %.1f ms", figures.work, list.percentile(50), overview.percentile(50), nodes.percentile(50))
	return nil
}

// timeRestart counts from the start of a process, after a kill -9, until the list of clusters has arrived.
func (f *fleet) timeRestart(ctx context.Context, admin *visitor) (float64, error) {
	f.k3yard.Kill()
	admin.client.CloseIdleConnections()
	began := time.Now()
	if err := f.k3yard.Start(ctx); err != nil {
		return 0, err
	}
	err := admin.load(ctx, "/clusters", clusterName(0))
	return inMilliseconds(time.Since(began)), err
}

func (f fleetFigures) rows() []row {
	return append(f.memory.rows(f.work, 400),
		atMost(f.work, "List of clusters, p99", f.list, 50, "%.1f ms"),
		atMost(f.work, "A cluster's overview, p99", f.overview, 50, "%.1f ms"),
		atMost(f.work, "A cluster's nodes, p99", f.nodes, 50, "%.1f ms"),
		atMost(f.work, "Serving after a restart", f.restart, 2000, "%.0f ms"),
	)
}

func growth(tenth, whole fleetFigures) []row {
	ratio := func(figure string, small, large float64) row {
		return atMost("Ten times the fleet", figure, large/small, 10, "%.1f times")
	}
	return []row{
		ratio("Resident memory", tenth.memory.total, whole.memory.total),
		ratio("Anonymous memory", tenth.memory.anonymous, whole.memory.anonymous),
		ratio("List of clusters, p99", tenth.list, whole.list),
		ratio("A cluster's overview, p99", tenth.overview, whole.overview),
		ratio("Serving after a restart", tenth.restart, whole.restart),
	}
}
