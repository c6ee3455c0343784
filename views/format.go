package views

import (
	"fmt"
	"strings"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
)

// look is how a state is drawn. The icon keeps it from resting on colour alone.
type look struct {
	tone string
	icon iconPath
}

var (
	lookBusy      = look{"busy", iconSpinner}
	lookInfo      = look{"busy", iconInfo}
	lookGood      = look{"good", iconCheck}
	lookWarn      = look{"warn", iconWarning}
	lookBad       = look{"bad", iconStop}
	lookIdle      = look{"idle", iconCircle}
	lookLocked    = look{"good", iconLock}
	lookPaused    = look{"warn", iconPause}
	lookSimulated = look{"sim", iconFlask}
)

func phaseLook(c *cluster.Cluster) look {
	switch {
	case c.Status.Phase == cluster.Ready:
		return lookGood
	case c.Status.Phase == cluster.Degraded:
		return lookWarn
	case c.Paused:
		return lookIdle
	case c.Status.Phase == cluster.Blocked:
		return lookBad
	default:
		return lookBusy
	}
}

func nodeLook(c *cluster.Cluster, phase cluster.NodePhase) look {
	switch phase {
	case cluster.NodeReady:
		return lookGood
	case cluster.NodeNotReady, cluster.NodeUnknown:
		return lookWarn
	case cluster.NodeMissing, cluster.NodeBlocked:
		return lookBad
	case cluster.NodePending:
		return lookIdle
	case cluster.NodeBooting, cluster.NodeInstalling, cluster.NodeJoining, cluster.NodeDraining, cluster.NodeUpdating, cluster.NodeDeleting:
	}
	return either(c.Paused, lookIdle, lookBusy)
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// ago also words a time that is still to come.
func ago(t time.Time) string {
	const day, year = 24 * time.Hour, 365 * 24 * time.Hour
	switch age := time.Since(t); {
	case age < -2*year:
		return "in " + cluster.Count(int((day-age)/year), "year")
	case age < -2*day:
		return "in " + cluster.Count(int((time.Hour-age)/day), "day")
	case age < -2*time.Hour:
		return "in " + cluster.Count(int((time.Minute-age)/time.Hour), "hour")
	case age < -time.Second:
		return "in " + cluster.Count(int((time.Minute-age-time.Second)/time.Minute), "minute")
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return cluster.Count(int(age/time.Minute), "minute") + " ago"
	case age < 2*day:
		return cluster.Count(int(age/time.Hour), "hour") + " ago"
	default:
		return cluster.Count(int(age/day), "day") + " ago"
	}
}

func exactly(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 MST") }

func machineTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func duration(d time.Duration) string {
	switch seconds := int(d.Round(time.Second).Seconds()); {
	case seconds < 1:
		return "< 1 s"
	case seconds < 60:
		return fmt.Sprintf("%d s", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%d min %d s", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%d h %d min", seconds/3600, seconds%3600/60)
	}
}

func readyCount(nodes []cluster.Node) int {
	ready := 0
	for _, node := range nodes {
		if node.Phase == cluster.NodeReady {
			ready++
		}
	}
	return ready
}

// nodesReady expects as many nodes of an autoscaled pool as it has, or its least.
func nodesReady(c *cluster.Cluster) string {
	wanted := c.Spec.NodeCount()
	for _, group := range c.Spec.AutoscaledGroups() {
		least, _ := group.Autoscale.Bounds()
		wanted += max(least, len(c.Members(group.Name)))
	}
	return fmt.Sprintf("%d of %d", readyCount(c.Nodes), wanted)
}

// Working reports whether an operation is under way, so that its clocks are running.
func Working(c *cluster.Cluster) bool {
	return !c.Status.Operation.StartedAt.IsZero() && c.Status.Operation.EndedAt.IsZero()
}

func endpointHost(endpoint string) string { return endpoint[:strings.LastIndex(endpoint, ":")] }

func endpointPort(endpoint string) string { return endpoint[strings.LastIndex(endpoint, ":")+1:] }
