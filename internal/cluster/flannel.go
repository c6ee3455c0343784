package cluster

// FlannelBackend is how Flannel carries pods' traffic between nodes. On k3s it is "none" with another plugin.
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

// embedsFlannel reports whether Flannel runs inside k3s. Every other plugin is a chart, which a job installs before any node is Ready.
func (s *Spec) embedsFlannel() bool { return s.Distribution() == K3s && s.Plugin() == Flannel }

// AwaitsPlugin reports whether nodes stay NotReady until a chart has given their pods a network.
func (s *Spec) AwaitsPlugin() bool { return !s.embedsFlannel() }
