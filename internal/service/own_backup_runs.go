package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/backup"
	"github.com/k3yard/k3yard/internal/backup/schedule"
	"github.com/k3yard/k3yard/internal/events"
	"github.com/k3yard/k3yard/internal/notify"
)

const (
	takeBackup    = "backup.take"
	backupTimeout = 30 * time.Minute
	// backupGrace is how long a shutdown waits for a backup to clean up. A folder on a dead file server would hold it for ever.
	backupGrace = 2 * time.Second
)

type backupState struct {
	// turn is held for the whole of a run.
	turn    sync.Mutex
	changed events.Broker

	mu sync.Mutex
	// history is nil until it is first read. It is ahead of the store while that cannot be written, as on a full disk.
	history *schedule.History
}

func (b *backupState) wake() { b.changed.Publish(events.AllClusters) }

func (s *Service) backupHistory() (schedule.History, error) {
	s.backups.mu.Lock()
	defer s.backups.mu.Unlock()
	if err := s.loadBackupHistory(); err != nil {
		return schedule.History{}, err
	}
	history := *s.backups.history
	history.Runs = slices.Clone(history.Runs)
	return history, nil
}

func (s *Service) loadBackupHistory() error {
	if s.backups.history != nil {
		return nil
	}
	history, err := s.store.BackupHistory()
	if err == nil {
		history.Interrupt()
		s.backups.history = &history
	}
	return err
}

func (s *Service) changeBackupHistory(change func(*schedule.History)) {
	s.backups.mu.Lock()
	defer s.backups.mu.Unlock()
	err := s.loadBackupHistory()
	if err == nil {
		change(s.backups.history)
		err = s.store.SetBackupHistory(*s.backups.history)
	}
	if err != nil {
		s.log.Error("cannot store the history of backups", "error", err)
	}
}

func (s *Service) noteBackup(run schedule.Run) {
	s.changeBackupHistory(func(h *schedule.History) { h.Note(run) })
}

func (s *Service) keepBackingUp(ctx context.Context) {
	changed, unsubscribe := s.backups.changed.Subscribe(events.AllClusters)
	defer unsubscribe()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for going := true; going; {
			going = awaitSignal(ctx, changed, s.backUpIfDue(ctx))
		}
	}()
	<-ctx.Done()
	awaitSignal(context.WithoutCancel(ctx), stopped, backupGrace)
}

// backUpIfDue says when to look again.
func (s *Service) backUpIfDue(ctx context.Context) time.Duration {
	if status, err := s.backupStatus(); err != nil {
		s.log.Error("cannot tell whether a backup is due", "error", err)
		return watchIdle
	} else if status.Next.IsZero() {
		return watchIdle
	} else if wait := time.Until(status.Next); wait > 0 {
		return min(wait, watchIdle)
	}
	s.backups.turn.Lock()
	defer s.backups.turn.Unlock()
	// A backup on demand may have had its turn meanwhile.
	if status, err := s.backupStatus(); err == nil && !status.Next.IsZero() && !status.Next.After(now()) {
		s.runBackup(ctx, itself, status.Settings)
	}
	return watchIdle
}

// runBackup writes a backup and then deletes old ones, and tells of the outcome. The caller has the turn.
func (s *Service) runBackup(ctx context.Context, actor Actor, settings schedule.Settings) schedule.Run {
	ctx, cancel := context.WithTimeout(ctx, backupTimeout)
	defer cancel()
	run := schedule.Run{ID: rand.Text(), StartedAt: now(), Key: backup.Fingerprint(s.store.SealingKey())}
	if actor.ID != itself.ID {
		run.By = actor.Name
	}
	var place backup.Place
	var err error
	if run.Place, err = backup.Address(s.store, settings); err == nil {
		place, err = backup.PlaceOf(s.store, settings)
	}
	if err == nil {
		defer place.Close()
		err = s.putBackup(ctx, place, &run)
	}
	switch {
	case err == nil:
		run.State = schedule.Done
		s.noteBackup(run)
		s.record(actor, audit.Entry{Action: takeBackup, Target: run.Place + run.Name})
		if err := s.pruneBackups(ctx, place, run.Place); err != nil {
			s.log.WarnContext(ctx, "cannot delete an old backup", "error", err)
			run.Problem = cut("an older backup could not be deleted: "+err.Error(), maxAuditText)
		}
	case errors.Is(ctx.Err(), context.Canceled):
		run.State = schedule.Interrupted
	default:
		run.State, run.Kept, run.Problem = schedule.Failed, false, cut(err.Error(), maxAuditText)
		if ctx.Err() != nil {
			run.Problem = fmt.Sprintf("it was not written within %.0f minutes", backupTimeout.Minutes())
		}
		s.reportBackupFailure(ctx, actor, run)
	}
	s.noteBackup(run)
	return run
}

func (s *Service) putBackup(ctx context.Context, place backup.Place, run *schedule.Run) error {
	b, err := backup.Take(ctx, s.store)
	if err != nil {
		return err
	}
	defer b.Close()
	// Noted before it is written, so that retention finds what a crash leaves, but after the copy,
	// so that an installation restored from this backup does not know it and never deletes it.
	run.State, run.Name, run.Size, run.Kept = schedule.Running, b.Name, b.Size, true
	s.noteBackup(*run)
	return place.Put(ctx, b)
}

func (s *Service) pruneBackups(ctx context.Context, place backup.Place, address string) error {
	status, err := s.backupStatus()
	if err != nil || status.Held {
		return err
	}
	var failure error
	for _, old := range status.History.Surplus(address, status.Settings.Keep) {
		if err := place.Delete(ctx, old.Name); err != nil {
			failure = err
			continue
		}
		old.Kept = false
		s.noteBackup(old)
		s.record(itself, audit.Entry{Action: "backup.delete", Target: old.Place + old.Name})
	}
	return failure
}

// reportBackupFailure comes before the run is noted as failed. Webhooks hear of the first failure, and then once a day.
func (s *Service) reportBackupFailure(ctx context.Context, actor Actor, run schedule.Run) {
	s.log.ErrorContext(ctx, "the backup failed", "place", run.Place, "error", run.Problem)
	s.record(actor, audit.Entry{Action: "backup.fail", Target: run.Place, Detail: run.Problem})
	history, _ := s.backupHistory() // Without one, this failure is the first.
	if earlier := history.Failures(); len(earlier) == 0 || earlier[0].StartedAt.YearDay() != run.StartedAt.YearDay() {
		s.notify(itself, notify.Event{Kind: notify.BackupFailed, Text: "k3yard could not back itself up: " + run.Problem + "."})
	}
}
