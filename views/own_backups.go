package views

import (
	"strconv"
	"time"

	"github.com/k3yard/k3yard/internal/backup/schedule"
	"github.com/k3yard/k3yard/internal/cluster"
)

// OwnBackupsURL is the address of the page of k3yard's own backups.
const OwnBackupsURL = "/settings/backups"

// BackupStatus mirrors the service's.
type BackupStatus struct {
	Settings                  schedule.Settings
	History                   schedule.History
	Key                       string
	Next                      time.Time
	Held, InDataFolder, Heard bool
}

// BackupForm is the settings as they were typed.
type BackupForm struct {
	Folder, Storage, Every, Keep string
	Problems                     cluster.Problems
}

// NewBackupForm shows stored settings.
func NewBackupForm(s schedule.Settings) BackupForm {
	return BackupForm{Folder: s.Folder, Storage: s.Storage, Every: s.Every, Keep: strconv.Itoa(s.Keep)}
}

// OwnBackups is the page of k3yard's own backups.
type OwnBackups struct {
	Status   BackupStatus
	Form     BackupForm
	Storages []string
	Saved    bool
}

func (f BackupForm) field(name, label, value, hint string) field {
	return field{name: name, label: label, value: value, hint: hint, problems: messagesAt(f.Problems, name)}
}

func (b OwnBackups) storageOptions() []option {
	options := []option{{"", "None"}}
	for _, name := range b.Storages {
		options = append(options, option{name, name})
	}
	return options
}

// busy reports whether a backup is running or due, so that the page will soon be out of date.
func (s BackupStatus) busy() bool {
	runs := s.History.Runs
	return len(runs) > 0 && runs[0].State == schedule.Running || !s.Next.IsZero() && !s.Next.After(time.Now())
}

func backupLook(run schedule.Run) (look, string) {
	switch {
	case run.State == schedule.Running:
		return lookBusy, "Running"
	case run.State == schedule.Failed:
		return lookBad, "Failed"
	case run.State == schedule.Interrupted:
		return lookWarn, "Interrupted"
	case run.Kept:
		return lookGood, "Kept"
	}
	return lookIdle, "Deleted"
}
