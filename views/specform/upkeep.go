package specform

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Upkeep is the text of the fields that say how a running cluster is looked after.
type Upkeep struct {
	ManagedFields             []string
	DrainTimeout, RepairAfter string

	Concurrency      string
	Patches, Reboots bool
	Window           cluster.Window

	BackupEvery, BackupsKept, Storage string
}

func readUpkeep(values url.Values) Upkeep {
	return Upkeep{
		ManagedFields: values["managedFields"], DrainTimeout: values.Get("drain.timeout"), RepairAfter: values.Get("repair.after"),
		Concurrency: values.Get("upgrades.concurrency"), Patches: values.Get("upgrades.patches") != "", Reboots: values.Get("upgrades.reboots") != "",
		Window: cluster.Window{
			Days: values["upgrades.window.days"], Start: values.Get("upgrades.window.start"),
			Duration: values.Get("upgrades.window.duration"), TimeZone: values.Get("upgrades.window.timeZone"),
		},
		BackupEvery: values.Get("backups.every"), BackupsKept: values.Get("backups.keep"), Storage: values.Get("backups.storage"),
	}
}

func upkeepOf(spec *cluster.Spec) Upkeep {
	u := Upkeep{
		DrainTimeout: spec.Drain.Timeout, RepairAfter: spec.Repair.After, Concurrency: strconv.Itoa(spec.Upgrades.AtOnce()),
		Patches: spec.Upgrades.AppliesPatches(), Reboots: spec.Upgrades.AppliesReboots(), Window: spec.Upgrades.Window,
		BackupEvery: spec.Backups.Every, BackupsKept: strconv.Itoa(spec.Backups.Kept()), Storage: spec.Backups.Storage,
	}
	for _, kind := range spec.ManagedFields {
		u.ManagedFields = append(u.ManagedFields, string(kind))
	}
	return u
}

func (u *Upkeep) writeTo(spec *cluster.Spec, problems *cluster.Problems) {
	// With no box ticked the list is empty. Left out, it would mean every kind.
	spec.ManagedFields = cluster.MetadataKinds{}
	for _, kind := range u.ManagedFields {
		spec.ManagedFields = append(spec.ManagedFields, cluster.MetadataKind(kind))
	}
	spec.Drain.Timeout, spec.Repair.After = u.DrainTimeout, u.RepairAfter
	spec.Upgrades = cluster.Upgrades{
		Concurrency: readCount(u.Concurrency, "upgrades.concurrency", problems), Patches: new(u.Patches), Reboots: new(u.Reboots), Window: u.Window,
	}
	spec.Upgrades.Window.Days = slices.Clone(u.Window.Days)
	spec.Backups = cluster.Backups{Every: u.BackupEvery, Keep: readCount(u.BackupsKept, "backups.keep", problems), Storage: u.Storage}
}
