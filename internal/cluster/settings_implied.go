package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	backendSetting   = "flannel-backend"
	policySetting    = "disable-network-policy"
	embeddedSetting  = "embedded-registry"
	registrySetting  = "private-registry"
	wireGuardBackend = "wireguard-native"
	serviceLB        = "servicelb"
)

// impliedSetting is a key of the servers that follows from the field at path.
type impliedSetting struct{ key, value, path string }

func (s *Spec) impliedSettings() []impliedSetting {
	var implied []impliedSetting
	switch {
	case s.Distribution() == RKE2: // Its plugins are charts, which have no keys.
	case s.Plugin() != Flannel:
		implied = append(implied, impliedSetting{backendSetting, "none", pluginPath}, impliedSetting{policySetting, "true", pluginPath})
	case s.Network.CNI.Encrypted():
		implied = append(implied, impliedSetting{backendSetting, wireGuardBackend, wireGuardPath})
	}
	if s.Registries.Shared() {
		implied = append(implied, impliedSetting{embeddedSetting, "true", embeddedPath})
	}
	return implied
}

// settingSwitch is a switch that one of k3s's own settings can stand in for.
type settingSwitch struct {
	field       **bool
	path, key   string
	onBySetting bool
}

func (s *Spec) settingSwitches() []settingSwitch {
	written := Settings{}
	written.add(s.Kubernetes.Settings.tidy())
	written.add(s.ControlPlane.Settings.tidy())
	return []settingSwitch{
		{&s.Network.CNI.WireGuard, wireGuardPath, backendSetting, slices.Contains(written[backendSetting], wireGuardBackend)},
		{&s.Registries.Embedded, embeddedPath, embeddedSetting, slices.Contains(written[embeddedSetting], "true")},
	}
}

// contradiction refuses a setting that says otherwise than network.cni or registries.
func (s *Spec) contradiction(key string, values Setting) string {
	value := strings.Join(values, ",")
	switch implied, isImplied := find(s.impliedSettings(), func(i impliedSetting) bool { return i.key == key }); {
	case strings.HasPrefix(key, "flannel-") && s.Plugin() != Flannel:
		return fmt.Sprintf("Flannel does not run, because of %s. Leave this setting out.", pluginPath)
	case key == backendSetting && value == "none":
		return fmt.Sprintf("To run without Flannel, set %s to %s or %s, and leave this setting out.", pluginPath, Cilium, NoPlugin)
	case isImplied && value != implied.value:
		return fmt.Sprintf("%s sets %s to %s. Leave this setting out.", implied.path, key, implied.value)
	case key == registrySetting && value != "/etc/rancher/"+string(s.Distribution())+"/registries.yaml" && (s.Registries.Shared() || len(s.Registries.Mirrors) > 0):
		return s.Distribution().Title() + " would read this file in place of the one that k3yard writes from registries. Keep only one of the two."
	}
	return ""
}

func (s *Spec) validateSettingSwitches(ps *Problems) {
	for _, own := range s.settingSwitches() {
		if own.onBySetting && *own.field != nil && !**own.field {
			ps.Addf(own.path, "The %s setting %s switches this on. Keep only one of the two.", s.Distribution().Title(), own.key)
		}
	}
}

// checkImpliedEdit refuses a change at the field that makes it, and returns the keys that it has thereby answered for.
func checkImpliedEdit(ps *Problems, now, next *Spec) (answered []string) {
	const rewires = "pods on nodes that have changed could not reach those on the others. Make a new cluster for that"
	was, is := now.Network.CNI, next.Network.CNI
	if now.Plugin() != next.Plugin() {
		ps.Addf(pluginPath, "This must stay %s: %s.", now.Plugin(), rewires)
		answered = append(answered, backendSetting, policySetting, "flannel-ipv6-masq")
	}
	if was.Routed() != is.Routed() {
		ps.Addf(routingPath, "This must stay %s: %s.", cmp.Or(was.Routing, Tunnel), rewires)
	}
	if now.PodsEncrypted() != next.PodsEncrypted() && was.Encrypted() != is.Encrypted() {
		ps.Addf(wireGuardPath, "This must stay %t: %s.", now.PodsEncrypted(), rewires)
		answered = append(answered, backendSetting)
	}
	if now.SharesImages() != next.SharesImages() && now.Registries.Shared() != next.Registries.Shared() {
		ps.Addf(embeddedPath, "This must stay %t: %s.", now.SharesImages(), fixedAtFounding)
		answered = append(answered, embeddedSetting)
	}
	return answered
}

// SharesImages reports whether k3s's embedded mirror is on, by registries or by k3s's own setting.
func (s *Spec) SharesImages() bool {
	return slices.Contains(s.SettingsOf(s.controlGroup())[embeddedSetting], "true")
}
