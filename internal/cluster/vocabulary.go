package cluster

import (
	"maps"
	"slices"
)

// RuleProtocols lists those that a firewall rule can name.
func RuleProtocols() []string { return slices.Clone(ruleProtocols) }

// SettingKey describes a key that settings may hold.
type SettingKey struct {
	Name string
	// OldNames are spellings that k3s still reads.
	OldNames    []string
	Kind        SettingKind
	ServersOnly bool
	// Founding says that it is fixed when the cluster is created.
	Founding bool
	// Only is empty for a key that both k3s and RKE2 know.
	Only    Distribution
	Choices []string
	// Shape says what a text has to look like, where that is checked.
	Shape string
}

// SettingKeys lists them by name.
func SettingKeys() []SettingKey {
	keys := make([]SettingKey, len(settingNames))
	for i, name := range settingNames {
		rule := settingKeys[name]
		key := SettingKey{Name: name, Kind: rule.kind, ServersOnly: rule.serversOnly, Founding: rule.founding != "", Choices: slices.Clone(rule.choices), Shape: rule.shape}
		if !K3s.knows(name) {
			key.Only = RKE2
		} else if !RKE2.knows(name) {
			key.Only = K3s
		}
		key.OldNames = slices.DeleteFunc(slices.Sorted(maps.Keys(renamedSettings)), func(old string) bool { return renamedSettings[old] != name })
		keys[i] = key
	}
	return keys
}
