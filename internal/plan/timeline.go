package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// stageWeights are rough shares of the time that an operation takes.
var stageWeights = map[string]int{
	stageBase: 1, stageBalancer: 1, stageMachines: 5, stageInstall: 5, stageControlPlane: 5, stageWorkers: 2, stageAddons: 2, stageAttached: 2,
	stageNAT: 4, stageIngress: 1, stageAutoscaled: 5, stageRancher: 3,
	stageSnapshot: 1, stageRestore: 10, stageServerRestarts: 5, stageWorkerRestarts: 5, stageRemovals: 5,
}

func (s situation) reportOperation(efforts []Effort) {
	operation := &s.Status.Operation
	finished := s.Deletion == nil && s.settled()
	if s.Cloud.Known {
		stages := s.buildStages()
		if s.Deletion != nil {
			stages = s.deleteStages()
		} else {
			stages = s.withUpkeep(stages)
		}
		stages = slices.DeleteFunc(stages, func(stage cluster.Stage) bool { return stage.Total == 0 })
		for i := range stages {
			s.clock(&stages[i], efforts)
		}
		operation.Stages = stages
	}
	done, total := 0, 0
	for _, stage := range operation.Stages {
		weight := stageWeights[stage.Name]
		if stage.Name == s.installStage() {
			weight = stageWeights[stageInstall]
		}
		done += 100 * weight * stage.Done / stage.Total
		total += weight
	}
	operation.Percent = min(99, max(operation.Percent, done/max(1, total)))
	if finished {
		operation.Percent, operation.EndedAt = 100, s.Now
	}
}

func (s situation) installStage() string { return s.Spec.Distribution().Reword(stageInstall) }

func (s situation) earlierStage(name string) cluster.Stage {
	stages := s.Status.Operation.Stages
	if i := slices.IndexFunc(stages, func(stage cluster.Stage) bool { return stage.Name == name }); i >= 0 {
		return stages[i]
	}
	return cluster.Stage{}
}

func (s situation) clock(stage *cluster.Stage, efforts []Effort) {
	earlier := s.earlierStage(stage.Name)
	stage.StartedAt = earlier.StartedAt
	active := false
	for _, effort := range efforts {
		if effort.stage() == stage.Name {
			active = true
			stage.Blocked = stage.Blocked || effort.Block != nil
		}
	}
	if stage.StartedAt.IsZero() && (active || stage.Done == stage.Total) {
		stage.StartedAt = s.Now
	}
	if stage.Done == stage.Total {
		if stage.EndedAt = earlier.EndedAt; stage.EndedAt.IsZero() {
			stage.EndedAt = s.Now
		}
	}
}

func (s situation) buildStages() []cluster.Stage {
	nodes := func(name string, total int, done func(*cluster.Node) bool) cluster.Stage {
		stage := cluster.Stage{Name: name, Total: total}
		for i := range s.Nodes {
			if n := &s.Nodes[i]; !n.Leaving() && !n.Autoscaled && done(n) {
				stage.Done = min(stage.Done+1, total)
			}
		}
		return stage
	}
	all, servers := s.Spec.NodeCount(), s.Spec.ControlPlane.Size()
	base := cluster.Stage{Name: stageBase}
	if s.Spec.Can().Network {
		base.Total = 3
	}
	for _, kind := range []cloud.Kind{cloud.Network, cloud.Firewall, cloud.SSHKey} {
		if _, ok := s.base(kind); ok {
			base.Done++
		}
	}
	addons := cluster.Stage{Name: stageAddons, Total: len(s.Status.Addons)}
	for _, a := range s.Status.Addons {
		if a.Installed || a.Off && a.State != cluster.AddonUninstalling {
			addons.Done++
		}
	}
	return []cluster.Stage{
		base,
		s.balancerStage(),
		s.natStage(),
		nodes(stageMachines, all, s.running),
		nodes(s.installStage(), all, func(n *cluster.Node) bool { return n.Reached(cluster.Installed) }),
		nodes(stageControlPlane, servers, func(n *cluster.Node) bool { return n.Role == cluster.RoleControlPlane && n.Reached(cluster.Joined) }),
		nodes(stageWorkers, all-servers, func(n *cluster.Node) bool { return n.Role == cluster.RoleWorker && n.Reached(cluster.Joined) }),
		addons,
		{Name: stageIngress, Done: len(s.Ingress), Total: len(s.IngressEntries())},
		s.autoscaledStage(),
		s.rancherStage(),
	}
}

func (s situation) balancerStage() cluster.Stage {
	stage := cluster.Stage{Name: stageBalancer}
	for _, b := range s.WantedBalancers() {
		if stage.Total++; s.addressed(b) {
			stage.Done++
		}
	}
	return stage
}

func (s situation) natStage() cluster.Stage {
	stage := cluster.Stage{Name: stageNAT}
	if s.Spec.Network.NAT.On() {
		if stage.Total++; s.connected() {
			stage.Done++
		}
	}
	return stage
}

func (s situation) autoscaledStage() cluster.Stage {
	stage := cluster.Stage{Name: stageAutoscaled}
	for _, group := range s.Spec.AutoscaledGroups() {
		least, _ := group.Autoscale.Bounds()
		stage.Total, stage.Done = stage.Total+least, stage.Done+min(least, s.autoscaledReady(group))
	}
	return stage
}

func (s situation) deleteStages() []cluster.Stage {
	doomed := Settle(s.Cluster, s.Cloud, s.Deletion.Volumes).Doomed
	var stages []cluster.Stage
	for _, name := range []string{stageMachines, stageAttached, stageBase} {
		left := len(doomed.Where(func(r cloud.Resource) bool { return r.Kind != cloud.Address && deleteStage(r.Kind) == name }))
		stages = append(stages, s.countdown(name, left))
	}
	return stages
}

// countdown is a row whose total is the most that was ever left.
func (s situation) countdown(name string, left int) cluster.Stage {
	total := max(left, s.earlierStage(name).Total)
	return cluster.Stage{Name: name, Done: total - left, Total: total}
}

// withUpkeep adds the rows of a running cluster, and leaves out of an update what it has no part in.
func (s situation) withUpkeep(building []cluster.Stage) []cluster.Stage {
	if s.Status.Operation.Kind == cluster.Updating {
		building = slices.DeleteFunc(building, func(stage cluster.Stage) bool {
			return stage.Done == stage.Total && s.earlierStage(stage.Name).Total == 0
		})
	}
	snapshots := len(s.Route)
	if s.Safeguard != "" && !s.safeguarded() {
		snapshots = max(snapshots, 1)
	}
	restoring := 0
	if s.Restore != nil {
		order := []cluster.RestoreStage{cluster.Rejoining, cluster.Reviving, cluster.Resetting, cluster.Stopping, cluster.Fetching, cluster.Saving}
		restoring = slices.Index(order, s.Restore.Stage)
	}
	restarts := map[cluster.Role]int{}
	removals := 0
	for i := range s.Nodes {
		switch n := &s.Nodes[i]; {
		case departing(n):
			removals++
		case n.Visit != nil || s.stale(n):
			restarts[n.Role] += 1 + len(s.Route)
		case !n.Discarded:
			restarts[n.Role] += len(s.Route)
		}
	}
	return slices.Concat([]cluster.Stage{s.countdown(stageSnapshot, snapshots), s.countdown(stageRestore, restoring)}, building, []cluster.Stage{
		s.countdown(stageServerRestarts, restarts[cluster.RoleControlPlane]), s.countdown(stageWorkerRestarts, restarts[cluster.RoleWorker]),
		s.countdown(stageRemovals, removals),
	})
}
