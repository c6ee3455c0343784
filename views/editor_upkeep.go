package views

import (
	"cmp"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/views/specform"
)

const settingsHint = "One key=value a line. Repeat a key for a list."

// upkeepFields say how a running cluster is looked after.
type upkeepFields struct {
	every, keep, storage            field
	concurrency, patches, reboots   field
	days, start, duration, timeZone field
	drain, repairAfter, managed     field
	settings, workerSettings        field
}

func (e *Editor) upkeepFields() upkeepFields {
	u := &e.Form.Upkeep
	f := upkeepFields{
		every:          e.field("backups.every", "Snapshot every", u.BackupEvery, "Such as 6h or 1d, or never."),
		keep:           e.field("backups.keep", "Snapshots to keep", u.BackupsKept, "Of the scheduled ones."),
		storage:        e.field("backups.storage", "Copy snapshots to", u.Storage, "Only a copy survives the loss of every server."),
		concurrency:    e.field("upgrades.concurrency", "Workers at a time", u.Concurrency, "Servers always go one at a time."),
		patches:        e.field("upgrades.patches", "Apply patch releases in the window", "", "The cluster stays on its minor version."),
		reboots:        e.field("upgrades.reboots", "Reboot in the window when a node's system asks for it", "", "Each node is drained first."),
		days:           e.field("upgrades.window.days", "Window days", "", "With none ticked, it opens every day."),
		start:          e.field("upgrades.window.start", "Window opens at", u.Window.Start, "Such as 02:00."),
		duration:       e.field("upgrades.window.duration", "Window lasts", u.Window.Duration, "From 30m to 24h."),
		timeZone:       e.field("upgrades.window.timeZone", "Time zone", u.Window.TimeZone, "Such as Europe/Berlin."),
		drain:          e.field("drain.timeout", "Drain timeout", u.DrainTimeout, "A drain that takes longer asks for a person."),
		repairAfter:    e.field("repair.after", "Repair after", u.RepairAfter, "How long a node may be NotReady before a reboot"+either(e.Form.Can().Inventory, ".", ", and again before it is replaced.")),
		managed:        e.field("managedFields", "Keep as the spec says", "", "What is not ticked is set when a node joins, and then left alone."),
		settings:       e.field("kubernetes.settings", "Settings for every node", e.Form.Settings, settingsHint),
		workerSettings: e.field("kubernetes.workerSettings", "Settings for workers", e.Form.WorkerSettings, settingsHint),
	}
	window := e.Quote.Spec.Upgrades.Window
	f.start.placeholder, f.duration.placeholder, f.timeZone.placeholder = "No window", window.Duration, window.TimeZone
	f.settings.placeholder, f.workerSettings.placeholder = "disable=runtimes", "kubelet-arg=max-pods=200"
	return f
}

func (f upkeepFields) all() []field {
	return []field{
		f.every, f.keep, f.storage, f.concurrency, f.patches, f.reboots, f.start, f.duration, f.timeZone, f.days,
		f.drain, f.repairAfter, f.managed, f.settings, f.workerSettings,
	}
}

func (e *Editor) storageOptions() []option {
	options := []option{{"", "Nowhere"}}
	for _, name := range e.Storages {
		options = append(options, option{name, name})
	}
	return options
}

// ticks offers the known words, and any others that were given, so that none is lost.
func ticks(known, given []string) []option {
	var options []option
	for _, word := range known {
		options = append(options, option{word, strings.ToUpper(word[:1]) + word[1:]})
	}
	for _, word := range given {
		if !slices.Contains(known, word) {
			options = append(options, option{word, word})
		}
	}
	return options
}

func metadataKinds() []string {
	var kinds []string
	for _, kind := range cluster.AllMetadata() {
		kinds = append(kinds, string(kind))
	}
	return kinds
}

func (e *Editor) backupSummary() string {
	b := e.Quote.Spec.Backups
	schedule := either(b.Every == cluster.Never, "No schedule", "Every "+b.Every)
	return schedule + " · " + either(b.Storage == "", "on the servers only", "copied to "+b.Storage)
}

func (e *Editor) upgradeSummary() string {
	u := e.Quote.Spec.Upgrades
	if !u.AppliesPatches() && !u.AppliesReboots() {
		return "Only when asked"
	}
	what := either(u.AppliesPatches(), either(u.AppliesReboots(), "Patches and reboots", "Patches"), "Reboots")
	if u.Window.Start == "" {
		return what
	}
	return what + " · " + cmp.Or(strings.Join(u.Window.Days, ", "), "daily") + " at " + u.Window.Start + " " + u.Window.TimeZone
}

func (e *Editor) nodeCareSummary() string {
	return "Drain for " + e.Quote.Spec.Drain.Timeout + " · repair after " + e.Quote.Spec.Repair.After
}

func (e *Editor) settingsSummary() string {
	count := len(specform.Items(e.Form.Settings)) + len(specform.Items(e.Form.WorkerSettings))
	return either(count == 0, "None of your own", cluster.Count(count, "setting"))
}
