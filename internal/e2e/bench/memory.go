//go:build bench

package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"
)

const (
	idleClusters, idleWorkers = 10, 3
	// Memory is read once a second while watchedFor, which follows restFor.
	restFor, watchedFor = time.Minute, 15 * time.Second
)

// residence is a process's resident memory and its parts, in MB of a million bytes.
type residence struct{ total, anonymous, file float64 }

var residentLine = regexp.MustCompile(`(?m)^(VmRSS|RssAnon|RssFile):\s*(\d+) kB`)

func (r *rig) residence() (held residence, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.k3yard.PID()))
	if err != nil {
		return held, fmt.Errorf("memory is measured on Linux only: %w", err)
	}
	fields := map[string]*float64{"VmRSS": &held.total, "RssAnon": &held.anonymous, "RssFile": &held.file}
	lines := residentLine.FindAllStringSubmatch(string(status), -1)
	if len(lines) != len(fields) {
		return held, fmt.Errorf("no resident memory in %q", status)
	}
	for _, line := range lines {
		kib, err := strconv.ParseFloat(line[2], 64)
		if err != nil {
			return held, err
		}
		*fields[line[1]] = kib * 1024 / 1e6
	}
	return held, nil
}

// highestResidence is the highest of the readings, one a second, over a time.
func (r *rig) highestResidence(ctx context.Context, over time.Duration) (highest residence, err error) {
	for range over / time.Second {
		held, err := r.residence()
		if err == nil {
			err = pause(ctx, time.Second)
		}
		if err != nil {
			return highest, err
		}
		if held.total > highest.total {
			highest = held
		}
	}
	return highest, nil
}

func (held residence) rows(work string, limit float64) []row {
	return []row{
		atMost(work, "Resident memory", held.total, limit, "%.0f MB"),
		noted(work, "Of that, anonymous", held.anonymous, "%.0f MB"),
		noted(work, "Of that, backed by files", held.file, "%.0f MB"),
	}
}

// measureMemory reads the process that built the clusters, since a restart would flatter it.
func measureMemory(ctx context.Context, b *bench) ([]row, error) {
	r, err := b.startRig(ctx, 1)
	if err != nil {
		return nil, err
	}
	defer r.close()
	if err := r.buildClusters(ctx, idleClusters, idleWorkers); err != nil {
		return nil, err
	}
	if err := pause(ctx, restFor); err != nil {
		return nil, err
	}
	held, err := r.highestResidence(ctx, watchedFor)
	if err != nil {
		return nil, err
	}
	return held.rows(fmt.Sprintf("%d idle clusters of %d nodes", idleClusters, fleetServers+idleWorkers), 100), nil
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return ctx.Err()
}
