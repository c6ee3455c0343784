package schedule

import (
	"slices"
	"time"
)

// State is how a run stands.
type State string

// The states of a run.
const (
	Running State = "running"
	Done    State = "done"
	Failed  State = "failed"
	// Interrupted is a run during which k3yard stopped.
	Interrupted State = "interrupted"
)

const (
	// firstRetry doubles with each failure in a row, up to lastRetry.
	firstRetry = time.Minute
	lastRetry  = time.Hour
	// recentRuns are remembered even when their backups are gone, and maxRuns even if none can be deleted.
	recentRuns = 30
	maxRuns    = 2 * MaxKeep
)

// Run is one attempt to put a backup into its place.
type Run struct {
	ID        string    `json:"id"`
	State     State     `json:"state"`
	StartedAt time.Time `json:"startedAt"`
	// By is empty for the schedule.
	By string `json:"by,omitempty"`
	// Place and Name together are the backup's path or s3:// address.
	Place string `json:"place,omitempty"`
	Name  string `json:"name,omitempty"`
	Size  int64  `json:"size,omitempty"`
	// Key is the fingerprint of the sealing key that opens the backup.
	Key string `json:"key,omitempty"`
	// Kept says that something of the run is in the place, or may be.
	Kept bool `json:"kept,omitempty"`
	// Problem is why the run failed, or why it could not delete older backups.
	Problem string `json:"problem,omitempty"`
}

// History is what an installation knows of its backups.
type History struct {
	// Runs are newest first. Their order counts, and not their times: a clock can be set back.
	Runs []Run `json:"runs"`
	// DownloadedAt is when the last backup that someone downloaded whole was taken.
	DownloadedAt time.Time `json:"downloadedAt,omitzero"`
}

// Note adds a run, or replaces it with how it stands now.
func (h *History) Note(run Run) {
	if i := slices.IndexFunc(h.Runs, func(r Run) bool { return r.ID == run.ID }); i >= 0 {
		h.Runs[i] = run
		return
	}
	remembered := []Run{run}
	for i, older := range h.Runs {
		if len(remembered) < maxRuns && (i+1 < recentRuns || older.Kept) {
			remembered = append(remembered, older)
		}
	}
	h.Runs = remembered
}

// Interrupt settles the runs that an earlier process left running.
func (h *History) Interrupt() {
	for i := range h.Runs {
		if h.Runs[i].State == Running {
			h.Runs[i].State = Interrupted
		}
	}
}

// LastGood is when the newest backup, stored or downloaded, was taken. It is zero if there is none.
func (h History) LastGood() time.Time {
	i := slices.IndexFunc(h.Runs, func(r Run) bool { return r.State == Done })
	if i < 0 || h.DownloadedAt.After(h.Runs[i].StartedAt) {
		return h.DownloadedAt
	}
	return h.Runs[i].StartedAt
}

// Failures lists the runs that have failed since the last good one, newest first.
func (h History) Failures() []Run {
	var failures []Run
	for _, run := range h.Runs {
		if run.State == Done {
			break
		}
		if run.State == Failed {
			failures = append(failures, run)
		}
	}
	return failures
}

// Due is when the next scheduled backup should start. One is due at once
// if the place has none yet that the present key opens.
func (h History) Due(interval time.Duration, place, key string, now time.Time) time.Time {
	last, wait := time.Time{}, interval
	if failures := h.Failures(); len(failures) > 0 && failures[0].Place == place {
		last, wait = failures[0].StartedAt, min(firstRetry<<min(len(failures)-1, 10), lastRetry, interval)
	} else if i := slices.IndexFunc(h.Runs, func(r Run) bool { return r.State == Done }); i >= 0 && h.Runs[i].Place == place && h.Runs[i].Key == key {
		last = h.Runs[i].StartedAt
	}
	if due := last.Add(wait); due.After(now) && !last.After(now) {
		return due
	}
	return now
}

// Surplus lists, oldest first, what can go from a place because keep good backups there are newer.
func (h History) Surplus(place string, keep int) []Run {
	var surplus []Run
	good := 0
	for _, run := range h.Runs {
		switch {
		case !run.Kept || run.Place != place:
		case good >= max(keep, 1):
			surplus = append(surplus, run)
		case run.State == Done:
			good++
		}
	}
	slices.Reverse(surplus)
	return surplus
}
