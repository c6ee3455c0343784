// Package schedule decides when k3yard backs itself up, and which backups go. It does no I/O.
package schedule

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/k3yard/k3yard/internal/cluster"
)

const (
	// Never as Every leaves only backups on demand.
	Never = "never"
	// DefaultEvery is daily.
	DefaultEvery = "1d"
	// DefaultKeep makes that two weeks.
	DefaultKeep = 14
	// MaxKeep is the most backups that can be kept.
	MaxKeep = 500

	shortestInterval = time.Minute
	longestInterval  = 90 * 24 * time.Hour
	maxFolderLength  = 400
)

// Settings name at most one place. With none, nothing is written.
type Settings struct {
	// Folder is an absolute path on k3yard's host.
	Folder string `json:"folder,omitempty"`
	// Storage is the name of an S3 storage.
	Storage string `json:"storage,omitempty"`
	Every   string `json:"every"`
	Keep    int    `json:"keep"`
}

// Defaults are the settings of a new installation.
func Defaults() Settings { return Settings{Every: DefaultEvery, Keep: DefaultKeep} }

// HasPlace reports whether backups have somewhere to go.
func (s Settings) HasPlace() bool { return s.Folder != "" || s.Storage != "" }

// Interval is zero if nothing is scheduled.
func (s Settings) Interval() time.Duration {
	if !s.HasPlace() {
		return 0
	}
	interval, _ := cluster.ParseDuration(s.Every)
	return interval
}

// Tidied returns settings as they were typed in the form in which they are stored, with all their problems.
func (s Settings) Tidied() (Settings, cluster.Problems) {
	var ps cluster.Problems
	s.Folder, s.Storage = strings.TrimSpace(s.Folder), strings.TrimSpace(s.Storage)
	switch {
	case s.Folder == "":
	case s.Storage != "":
		ps.Addf("folder", "Backups go to a folder or to a storage, not to both.")
	case !filepath.IsAbs(s.Folder) || len(s.Folder) > maxFolderLength || strings.ContainsFunc(s.Folder, unicode.IsControl):
		ps.Addf("folder", "Give the full path of a folder on k3yard's host, such as /var/backups/k3yard, in up to %d characters.", maxFolderLength)
	default:
		s.Folder = filepath.Clean(s.Folder)
	}
	if s.Every = cmp.Or(strings.ToLower(strings.TrimSpace(s.Every)), DefaultEvery); s.Every != Never {
		if interval, _ := cluster.ParseDuration(s.Every); interval < shortestInterval || interval > longestInterval {
			ps.Addf("every", "Give a length of time from 1m to 90d, such as 6h or 1d, or %s.", Never)
		} else {
			s.Every = cluster.FormatDuration(interval)
		}
	}
	if s.Keep < 1 || s.Keep > MaxKeep {
		ps.Addf("keep", "Keep 1 to %d backups.", MaxKeep)
	}
	return s, ps
}
