package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	maxSettingItems = 100
	maxSettingBytes = 2 << 10

	fixedAtFounding = "it is fixed when the cluster is founded, and a server that differs is turned away"
)

var (
	argumentPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*\+?(=|$)`)
	settingNames    = slices.Sorted(maps.Keys(settingKeys))
)

func (s *Spec) validateSettings(ps *Problems) {
	s.validateSettingSwitches(ps)
	for _, place := range s.settingsPlaces() {
		for _, key := range slices.Sorted(maps.Keys(*place.settings)) {
			if len(*ps) >= maxProblems {
				return // Finding the nearest key is costly.
			}
			values := (*place.settings)[key]
			if fault := cmp.Or(s.keyFault(key, place.workersOnly), s.contradiction(key, values), s.componentFault(key, values), valuesFault(key, values), s.placeFault(key, place)); fault != "" {
				ps.Addf(place.path+"."+clip(key), "%s", fault)
			}
		}
	}
}

// placeFault refuses what the servers have to agree on, where it would let them differ.
func (s *Spec) placeFault(key string, place settingsPlace) string {
	values := (*place.settings)[key]
	switch {
	case place.oneHost && (settingKeys[key].founding != "" || key == "disable"):
		return fmt.Sprintf("All servers have to agree on %s. Set it for the control plane.", key)
	case key == "default-local-storage-path" && s.Can().Inventory:
		return "Releasing a host keeps or deletes local volumes in their usual place. Mount the disk at /var/lib/rancher instead."
	case key == domainSetting && s.Network.Domain != "" && !slices.Equal(values, Setting{s.Network.Domain}):
		return "network.domain names another domain. Keep only that one."
	}
	return ""
}

func (s *Spec) keyFault(key string, workersOnly bool) string {
	switch {
	case refusedSettings.reason(key) != "":
		return fmt.Sprintf("%s cannot be set: %s.", clip(key), refusedSettings.reason(key))
	case slices.Contains(kubeletFlags, key):
		return fmt.Sprintf(`%s is an argument of the kubelet. Give it to kubelet-arg, as "%s=VALUE".`, key, key)
	case !s.Distribution().knows(key):
		return s.Distribution().unknownKey(key)
	case workersOnly && settingKeys[key].serversOnly:
		return fmt.Sprintf("Only servers know %s. Set it for the whole cluster or for the control plane.", key)
	}
	return ""
}

func valuesFault(key string, values Setting) string {
	switch kind := KindOfSetting(key); {
	case kind != ListSetting && len(values) > 1:
		return fmt.Sprintf("%s takes one value, not %d.", key, len(values))
	case len(values) > maxSettingItems:
		return fmt.Sprintf("%s has %d items; the most is %d.", key, len(values), maxSettingItems)
	}
	for _, value := range values {
		if fault := cmp.Or(textFault(key, value), typeFault(key, value), itemFault(key, value)); fault != "" {
			return fault
		}
	}
	return ""
}

func textFault(key, value string) string {
	switch {
	case value == "":
		return key + " has an empty value. Give it one, or leave it out."
	case len(value) > maxSettingBytes:
		return fmt.Sprintf("A value of %s has %d bytes; the most is %d.", key, len(value), maxSettingBytes)
	case strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "A value of " + key + " holds a line break or an invisible character."
	}
	return ""
}

func typeFault(key, value string) string {
	rule := settingKeys[key]
	_, isSwitch := parseSwitch(value)
	number, notWhole := parseWhole(value)
	var wanted string
	switch {
	case rule.kind == SwitchSetting && !isSwitch:
		wanted = "true or false"
	case rule.kind == NumberSetting && (notWhole != nil || number < 0):
		wanted = "a whole number from 0 up"
	case rule.choices != nil && !slices.Contains(rule.choices, value):
		wanted = Either(rule.choices)
	case rule.fits != nil && !rule.fits(value):
		wanted = rule.shape
	case takesArguments(key) && !argumentPattern.MatchString(value):
		wanted = `arguments written as "name=value"`
	default:
		return ""
	}
	return fmt.Sprintf("%s takes %s, not %s.", key, wanted, Quote(value))
}

func itemFault(key, value string) string {
	name := argumentName(value)
	if reason := refusedItems[key].reason(name); reason != "" {
		return fmt.Sprintf("%s cannot hold %s: %s.", key, clip(name), reason)
	}
	return ""
}

// CheckSettingsEdit refuses a change to what k3s compares only when a server
// joins. The servers would restart with it, one by one, without complaint, and
// leave a cluster at odds with itself.
func CheckSettingsEdit(now, next *Spec) Problems {
	var ps Problems
	answered := checkImpliedEdit(&ps, now, next)
	before, after := now.SettingsOf(now.controlGroup()), next.SettingsOf(next.controlGroup())
	for _, key := range settingNames {
		fallback := settingKeys[key].founding
		was, is := cmp.Or(strings.Join(before[key], ","), fallback), cmp.Or(strings.Join(after[key], ","), fallback)
		if fallback != "" && was != is && !slices.Contains(answered, key) {
			ps.Addf(serverSettingPath(now, next, key), "%s must stay %s: %s.", key, was, fixedAtFounding)
		}
	}
	// With Hetzner's cloud controller, k3yard disables ServiceLB whatever the settings say.
	if was := slices.Contains(before["disable"], serviceLB); was != slices.Contains(after["disable"], serviceLB) && !now.Addons.CloudController.On() {
		state := "enabled"
		if was {
			state = "disabled"
		}
		ps.Addf(serverSettingPath(now, next, "disable"), "%s must stay %s: %s.", serviceLB, state, fixedAtFounding)
	}
	return ps
}

// serverSettingPath is where the servers get a key from, or else where they got it from.
func serverSettingPath(now, next *Spec, key string) string {
	if key == domainSetting && cmp.Or(next.Network.Domain, now.Network.Domain) != "" {
		return "network.domain"
	}
	if next.ControlPlane.Settings[key] != nil || next.Kubernetes.Settings[key] == nil && now.ControlPlane.Settings[key] != nil {
		return "controlPlane.settings." + key
	}
	return "kubernetes.settings." + key
}
