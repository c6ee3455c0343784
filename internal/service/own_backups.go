package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/backup"
	"github.com/k3yard/k3yard/internal/backup/schedule"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/store"
)

// BackupStatus is how k3yard's own backups stand.
type BackupStatus struct {
	Settings schedule.Settings
	History  schedule.History
	// Key is the fingerprint of the present sealing key.
	Key string
	// Next is zero if nothing is scheduled.
	Next time.Time
	// Held says that a restore awaits its review, so that no backup is deleted.
	Held bool
	// InDataFolder says that the backups would be lost together with the data.
	InDataFolder bool
	// Heard says that some webhook would be told of a failure.
	Heard bool
}

// BackupStatus is for admins.
func (s *Service) BackupStatus(_ context.Context, actor Actor) (BackupStatus, error) {
	if err := s.requireAdmin(actor, "backup.read", ""); err != nil {
		return BackupStatus{}, err
	}
	return s.backupStatus()
}

func (s *Service) backupStatus() (BackupStatus, error) {
	settings, settingsErr := s.store.BackupSettings()
	history, historyErr := s.backupHistory()
	restoration, restorationErr := s.store.Restoration()
	held, heldErr := s.backupsHeld(restoration)
	hooks, hooksErr := s.store.Webhooks()
	if err := errors.Join(settingsErr, historyErr, restorationErr, heldErr, hooksErr); err != nil {
		return BackupStatus{}, err
	}
	status := BackupStatus{
		Settings: settings, History: history, Key: backup.Fingerprint(s.store.SealingKey()), Held: held,
		InDataFolder: settings.Folder != "" && liesIn(settings.Folder, s.store.Dir()),
		Heard:        slices.ContainsFunc(hooks, func(hook *notify.Webhook) bool { return hook.Wants(notify.Event{Kind: notify.BackupFailed}) }),
	}
	if interval := settings.Interval(); interval > 0 && !restoration.Suspended {
		address, err := backup.Address(s.store, settings)
		if err != nil {
			return BackupStatus{}, err
		}
		status.Next = history.Due(interval, address, status.Key, now())
	}
	return status, nil
}

func liesIn(path, dir string) bool {
	dir, _ = filepath.Abs(dir)
	below, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(below)
}

// backupsHeld lasts for the whole of a restore's review: the backups of the installation before may still be needed.
func (s *Service) backupsHeld(restoration store.Restoration) (bool, error) {
	if restoration.RestoredAt.IsZero() || restoration.Suspended {
		return restoration.Suspended, nil
	}
	clusters, err := s.store.Clusters()
	return slices.ContainsFunc(clusters, func(c *cluster.Cluster) bool { return c.Unreviewed }), err
}

// BackupFailing reports to an admin that the last backup failed. It is cheap enough for every page.
func (s *Service) BackupFailing(actor Actor) bool {
	if !actor.Admin {
		return false
	}
	if history, err := s.backupHistory(); err != nil || len(history.Failures()) == 0 {
		return false
	}
	settings, err := s.store.BackupSettings()
	return err == nil && settings.HasPlace()
}

// LastGoodBackup is when the newest backup, stored or downloaded, was taken. It is zero if there is none.
func (s *Service) LastGoodBackup() (time.Time, error) {
	history, err := s.backupHistory()
	return history.LastGood(), err
}

// SetBackupSettings replaces the settings. A folder is created and tried first.
func (s *Service) SetBackupSettings(ctx context.Context, actor Actor, wanted schedule.Settings) (BackupStatus, error) {
	const action = "backup.configure"
	if err := s.requireAdmin(actor, action, ""); err != nil {
		return BackupStatus{}, err
	}
	settings, problems := wanted.Tidied()
	if err := problems.Err(); err != nil {
		return BackupStatus{}, err
	}
	if settings.Folder != "" {
		if err := backup.PrepareFolder(ctx, settings.Folder); err != nil {
			return BackupStatus{}, problem("folder", "The check failed: %v.", err)
		}
	}
	before, err := s.store.BackupSettings()
	if err != nil {
		return BackupStatus{}, err
	}
	if err := s.store.SetBackupSettings(settings); errors.Is(err, store.ErrNotFound) {
		return BackupStatus{}, problem("storage", "There is no storage %s.", cluster.Quote(settings.Storage))
	} else if err != nil {
		return BackupStatus{}, err
	}
	s.record(actor, audit.Entry{Action: action, Diff: audit.Diff(describeBackups(before), describeBackups(settings))})
	s.backups.wake()
	return s.backupStatus()
}

func describeBackups(s schedule.Settings) []byte {
	return fmt.Appendf(nil, "folder: %s\nstorage: %s\nevery: %s\nkeep: %d\n", s.Folder, s.Storage, s.Every, s.Keep)
}

// BackUp writes a backup to the configured place. It goes on if its caller leaves.
func (s *Service) BackUp(ctx context.Context, actor Actor) (schedule.Run, error) {
	if err := s.requireAdmin(actor, takeBackup, ""); err != nil {
		return schedule.Run{}, err
	}
	if !s.backups.turn.TryLock() {
		return schedule.Run{}, refuse(Conflict, "A backup is being written. Try again when it is done.")
	}
	defer s.backups.wake()
	defer s.backups.turn.Unlock()
	settings, err := s.store.BackupSettings()
	if err != nil {
		return schedule.Run{}, err
	}
	if !settings.HasPlace() {
		return schedule.Run{}, refuse(Conflict, "Backups have no place yet. Choose a folder or a storage in the settings, or download one.")
	}
	run := s.runBackup(context.WithoutCancel(ctx), actor, settings)
	if run.State != schedule.Done {
		return run, refuse(Unavailable, "The backup failed: %s.", run.Problem)
	}
	return run, nil
}

// BackupDownload is a fresh backup that waits to be sent.
type BackupDownload struct {
	Name string
	Size int64
	// Send must be called once.
	Send func(io.Writer) error
}

// DownloadBackup makes a backup for the caller to keep.
func (s *Service) DownloadBackup(ctx context.Context, actor Actor) (BackupDownload, error) {
	const action = "backup.download"
	if err := s.requireAdmin(actor, action, ""); err != nil {
		return BackupDownload{}, err
	}
	b, err := backup.Take(ctx, s.store)
	if err != nil {
		return BackupDownload{}, cmp.Or(ctx.Err(), refuse(Unavailable, "The backup failed: %v.", err))
	}
	s.record(actor, audit.Entry{Action: action, Target: b.Name})
	return BackupDownload{Name: b.Name, Size: b.Size, Send: func(w io.Writer) error {
		defer b.Close()
		if _, err := io.Copy(w, b.Content()); err != nil {
			return err
		}
		s.changeBackupHistory(func(h *schedule.History) { h.DownloadedAt = b.TakenAt })
		return nil
	}}, nil
}
