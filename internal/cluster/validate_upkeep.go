package cluster

import (
	"slices"
	"strings"
	"time"
)

const (
	maxConcurrency = 50
	maxBackupsKept = 100
)

func (s *Spec) validateUpkeep(ps *Problems) {
	for i, kind := range s.ManagedFields {
		if !slices.Contains(AllMetadata(), kind) {
			ps.Addf(item("managedFields", i), "Use labels, taints or annotations, not %s.", Quote(string(kind)))
		}
	}
	checkLength(ps, "drain.timeout", s.Drain.Timeout, 5*time.Second, day)
	checkLength(ps, "repair.after", s.Repair.After, 10*time.Second, day)
	s.Upgrades.validate(ps)
	s.Backups.validate(ps)
}

func (u Upgrades) validate(ps *Problems) {
	if count := u.AtOnce(); count < 1 || count > maxConcurrency {
		ps.Addf("upgrades.concurrency", "Use 1 to %d workers at a time, not %d.", maxConcurrency, count)
	}
	switch w := u.Window; {
	case w.Start != "":
		w.validate(ps)
	case u.AppliesPatches() || u.AppliesReboots():
		ps.Addf("upgrades.window.start", "Patches and reboots happen only in a maintenance window. Give the time at which it opens, such as 02:00.")
	case len(w.Days) > 0 || w.Duration != "" || w.TimeZone != "":
		ps.Addf("upgrades.window.start", "Give the time at which the window opens, such as 02:00, or leave the whole window out.")
	}
}

func (w Window) validate(ps *Problems) {
	const path = "upgrades.window."
	for i, name := range w.Days {
		if !slices.Contains(Weekdays(), name) {
			ps.Addf(item(path+"days", i), "%s is not a day. Use %s.", Quote(name), Either(Weekdays()))
		}
	}
	if _, err := time.Parse(clockLayout, w.Start); err != nil {
		ps.Addf(path+"start", "%s is not a time of day from 00:00 to 23:59.", Quote(w.Start))
	}
	checkLength(ps, path+"duration", w.Duration, 30*time.Minute, day)
	if w.TimeZone != "" && !knownZone(w.TimeZone) {
		ps.Addf(path+"timeZone", "%s is not a time zone such as UTC or Europe/Berlin.", Quote(w.TimeZone))
	}
}

// knownZone refuses the names whose meaning depends on the machine that k3yard runs on.
func knownZone(name string) bool {
	_, err := time.LoadLocation(name)
	return err == nil && name != "Local" && name != "" && strings.ToUpper(name[:1]) == name[:1]
}

func (b Backups) validate(ps *Problems) {
	if _, err := ParseDuration(b.Every); err == nil {
		checkLength(ps, "backups.every", b.Every, time.Minute, 30*day)
	} else if b.Every != Never && b.Every != "" {
		ps.Addf("backups.every", "Use a length of time such as 6h or 1d, or never, not %s.", Quote(b.Every))
	}
	if count := b.Kept(); count < 1 || count > maxBackupsKept {
		ps.Addf("backups.keep", "Keep 1 to %d snapshots, not %d.", maxBackupsKept, count)
	}
	if b.Storage != "" { // Only the server knows which storages exist.
		CheckName(ps, "backups.storage", b.Storage)
	}
}

func checkLength(ps *Problems, location, text string, least, most time.Duration) {
	switch length, err := ParseDuration(text); {
	case text == "":
	case err != nil:
		ps.Addf(location, "%v", err)
	case length < least || length > most:
		ps.Addf(location, "Use %s to %s, not %s.", FormatDuration(least), FormatDuration(most), Quote(text))
	}
}
