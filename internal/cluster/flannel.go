package cluster

// FlannelBackend is how Flannel carries pods' traffic between nodes. It is "none" with another plugin.
func (s *Spec) FlannelBackend() string {
	if chosen := s.SettingsOf(s.controlGroup())[backendSetting]; len(chosen) > 0 {
		return chosen[0]
	}
	return settingKeys[backendSetting].founding
}

// PodsEncrypted reports whether WireGuard is on, by network.cni or by k3s's own setting.
func (s *Spec) PodsEncrypted() bool {
	return s.Network.CNI.Encrypted() || s.FlannelBackend() == wireGuardBackend
}
