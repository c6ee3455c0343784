package store

import (
	"errors"

	bolt "go.etcd.io/bbolt"

	"github.com/k3yard/k3yard/internal/backup/schedule"
)

const (
	backupSettings table[schedule.Settings] = "backupSettings"
	backupRuns     table[schedule.History]  = "backupRuns"

	backupSettingsKey = "settings"
	backupHistoryKey  = "history"
)

// BackupSettings says where and when k3yard backs itself up.
func (s *Store) BackupSettings() (schedule.Settings, error) { return view(s, readBackupSettings) }

func readBackupSettings(tx *bolt.Tx) (schedule.Settings, error) {
	settings, err := backupSettings.get(tx, backupSettingsKey)
	if errors.Is(err, ErrNotFound) {
		return schedule.Defaults(), nil
	} else if err != nil {
		return schedule.Settings{}, err
	}
	return *settings, nil
}

// SetBackupSettings fails with ErrNotFound if they name a storage that does not exist.
func (s *Store) SetBackupSettings(settings schedule.Settings) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		if settings.Storage != "" && !storages.has(tx, settings.Storage) {
			return ErrNotFound
		}
		return backupSettings.put(tx, backupSettingsKey, &settings)
	})
}

// BackupHistory returns what SetBackupHistory stored last.
func (s *Store) BackupHistory() (schedule.History, error) {
	history, err := view(s, func(tx *bolt.Tx) (*schedule.History, error) { return backupRuns.get(tx, backupHistoryKey) })
	if errors.Is(err, ErrNotFound) {
		return schedule.History{}, nil
	} else if err != nil {
		return schedule.History{}, err
	}
	return *history, nil
}

// SetBackupHistory replaces the history of k3yard's own backups.
func (s *Store) SetBackupHistory(history schedule.History) error {
	return s.db.Update(func(tx *bolt.Tx) error { return backupRuns.put(tx, backupHistoryKey, &history) })
}
