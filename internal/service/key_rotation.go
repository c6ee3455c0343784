package service

import (
	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/store"
)

// RotateKey seals a stopped data folder with a new key. It is for whoever holds the folder and its key.
func RotateKey(dataDir, keyFile, newKeyFile string) (store.KeyRotation, error) {
	return store.RotateKey(dataDir, keyFile, newKeyFile, audit.Entry{
		Time: now(), Actor: "k3yard rotate-key", Action: "sealing-key.rotate", Detail: "Backups from before this need the old key.",
	})
}
