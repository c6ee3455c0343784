package engine

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/store"
)

// journal gathers a cluster's log lines, and stores them once for each pass.
type journal struct {
	runner  *runner
	mu      sync.Mutex
	pending []cluster.LogLine
}

func (j *journal) add(level cluster.LogLevel, text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending = append(j.pending, cluster.LogLine{Time: time.Now().UTC(), Level: level, Text: j.runner.redact(text)})
}

func (j *journal) flush() {
	j.mu.Lock()
	lines := j.pending
	j.pending = nil
	j.mu.Unlock()
	if len(lines) == 0 {
		return
	}
	r := j.runner
	if err := r.engine.store.AppendLog(r.id, lines...); errors.Is(err, store.ErrDiskFull) {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.pending = append(lines, j.pending...)
		return
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		r.engine.log.Error("cannot store a cluster's log", "cluster", r.name, "error", err)
	}
	r.engine.broker.Publish(r.name)
}

func (j *journal) outcome(o outcome, news bool) {
	switch {
	case !news:
	case o.block == nil:
		j.add(cluster.LogWarning, o.step.Title()+": "+o.trouble)
	default:
		for _, line := range o.block.Log {
			j.add(cluster.LogWarning, o.step.Subject+": "+line)
		}
		j.add(cluster.LogError, o.block.Message+" "+o.block.Advice)
	}
}

// changes logs what became of the cluster between two passes.
func (j *journal) changes(before, after *cluster.Cluster) {
	for _, n := range after.Nodes {
		earlier := before.Node(n.Name)
		if n.Departure != nil && n.Departure.Cause == cluster.Broken && earlier != nil && !earlier.Leaving() {
			j.add(cluster.LogWarning, "Repair replaces "+after.ShortName(n.Name))
		}
		if earlier == nil && n.Autoscaled {
			j.add(cluster.LogInfo, "The autoscaler has added "+after.ShortName(n.Name))
		}
		if earlier == nil || earlier.Phase == n.Phase {
			continue
		}
		switch name := after.ShortName(n.Name); n.Phase {
		case cluster.NodeReady:
			j.add(cluster.LogInfo, name+" is Ready")
		case cluster.NodeNotReady:
			j.add(cluster.LogWarning, name+" is not Ready")
		case cluster.NodeMissing:
			j.add(cluster.LogWarning, "The machine of "+name+" is gone")
		}
	}
	for _, drift := range after.Status.Drift {
		if !slices.ContainsFunc(before.Status.Drift, func(d cluster.Drift) bool { return d.What == drift.What && d.SeenAt.Equal(drift.SeenAt) }) {
			j.add(cluster.LogWarning, drift.What)
		}
	}
	j.addonChanges(before.Status.Addons, after.Status.Addons)
	if status := after.Status; status.Phase != before.Status.Phase {
		j.runner.engine.log.Info("cluster changed phase", "cluster", after.Name(), "phase", status.Phase)
		switch status.Phase {
		case cluster.Ready:
			j.add(cluster.LogInfo, "The cluster is Ready")
		case cluster.Degraded:
			j.add(cluster.LogWarning, "The cluster is Degraded. "+status.Message)
		}
	}
}
