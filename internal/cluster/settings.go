package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
)

// Settings are extra keys of k3s's configuration.
type Settings map[string]Setting

// Setting is one value, or several for a key that takes a list.
type Setting []string

// SettingsOf merges the cluster's, the role's and the group's own settings.
func (s *Spec) SettingsOf(group Group) Settings {
	merged := Settings{}
	maps.Copy(merged, s.Kubernetes.Settings)
	if group.Role == RoleWorker {
		maps.Copy(merged, s.Kubernetes.WorkerSettings)
	}
	maps.Copy(merged, group.Settings)
	return merged
}

// Digest stands for the settings. It is empty if there are none.
func (s Settings) Digest() string {
	if len(s) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(s) // Plain strings always encode.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}
