package views

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/team"
)

// recentSnapshots is how many rows a list shows before it folds the rest away.
const recentSnapshots = 15

var backupsSection = section{"Cluster backups", "/archives", iconArchive}

const iconArchive iconPath = "M2 3h12v3H2zm1 3v7h10V6M6.5 8.5h3"

func backupsTabs(p Page) []link {
	tabs := []link{{"Deleted clusters", "/archives"}}
	if p.Admin {
		tabs = append(tabs, link{"Storages", "/storages"})
	}
	return tabs
}

func restoreURL(name, parameter, value string) string {
	return ClusterURL(name, "restore") + "?" + parameter + "=" + url.QueryEscape(value)
}

func (c Cluster) mayRestore() bool { return c.Role == team.Owner && c.Deletion == nil }

func (c Cluster) warningsAbout(topics ...cluster.Topic) []cluster.Warning {
	return slices.DeleteFunc(slices.Clone(c.Status.Warnings), func(w cluster.Warning) bool { return !slices.Contains(topics, w.Topic) })
}

func (c Cluster) snapshotFailed() bool {
	return slices.ContainsFunc(c.Snapshots, func(s cluster.Snapshot) bool { return s.Failure != "" })
}

func snapshotSchedule(b cluster.Backups) string {
	if b.Interval() == 0 {
		return "None. Each server still takes two local snapshots a day."
	}
	return fmt.Sprintf("Every %s, keeping the newest %d.", interval(b), b.Kept())
}

func interval(b cluster.Backups) string {
	if b.Every != "" {
		return b.Every
	}
	return fmt.Sprintf("%.0fh", b.Interval().Hours())
}

func kindText(kind cluster.SnapshotKind) string {
	return map[cluster.SnapshotKind]string{
		cluster.Scheduled: "Scheduled", cluster.Manual: "Manual", cluster.Safety: "Safety", cluster.ByK3s: "By the server",
	}[kind]
}

func fileSize(bytes int64) string {
	switch size := float64(bytes); {
	case bytes == 0:
		return "–"
	case size < 1<<20:
		return fmt.Sprintf("%.1f KiB", size/(1<<10))
	case size < 1<<30:
		return fmt.Sprintf("%.1f MiB", size/(1<<20))
	default:
		return fmt.Sprintf("%.1f GiB", size/(1<<30))
	}
}

// restoreStep is one stage of a restore as the progress list draws it.
type restoreStep struct {
	stage       cluster.RestoreStage
	text, state string
	look        look
}

func (c Cluster) restoreSteps() []restoreStep {
	r := c.Restore
	seed := either(r.Seed == "", "one server", c.ShortName(r.Seed))
	steps := []restoreStep{
		{stage: cluster.Saving, text: "Save the present state, if the API answers"},
		{stage: cluster.Fetching, text: either(r.Snapshot.ID == "", "Check "+seed, "Put the snapshot on "+seed+", and check it")},
		{stage: cluster.Stopping, text: "Stop " + c.distribution() + " on the servers"},
		{stage: cluster.Resetting, text: "Reset etcd on " + seed},
		{stage: cluster.Reviving, text: "Start " + seed},
		{stage: cluster.Rejoining, text: "Bring the other nodes back"},
	}
	current := slices.IndexFunc(steps, func(s restoreStep) bool { return s.stage == r.Stage })
	for i := range steps {
		switch step := &steps[i]; {
		case i < current:
			step.look, step.state = lookGood, "done"
		case i > current:
			step.look, step.state = lookIdle, "waiting"
		case c.Paused:
			step.look, step.state = lookPaused, "paused"
		case len(c.Status.Blocks) > 0:
			step.look, step.state = lookBad, "blocked"
		default:
			step.look, step.state = lookBusy, "under way"
		}
	}
	return steps
}

// Server is how one control-plane server answered just now.
type Server struct {
	Name                                        string
	Gone, Reachable, HasData, Running, APIReady bool
}

func (s Server) state() (look, string) {
	switch {
	case s.Gone:
		return lookBad, "Gone"
	case !s.Reachable:
		return lookBad, "Does not answer"
	case s.APIReady:
		return lookGood, "API ready"
	case s.Running:
		return lookWarn, "Running, API not ready"
	default:
		return lookWarn, "Kubernetes is stopped"
	}
}

func (s Server) data() string {
	switch {
	case s.Gone:
		return "Lost"
	case !s.Reachable:
		return "Unknown"
	}
	return either(s.HasData, "Present", "None")
}

// snapshotLabel tells snapshots apart in a list to choose from.
func snapshotLabel(s cluster.Snapshot) string {
	return strings.Join([]string{exactly(s.TakenAt), kindText(s.Kind), string(s.Release)}, " · ")
}
