package cluster

const backendSetting = "flannel-backend"

// FlannelBackend is how pods' traffic crosses between nodes.
func (s *Spec) FlannelBackend() string {
	if chosen := s.SettingsOf(s.controlGroup())[backendSetting]; len(chosen) > 0 {
		return chosen[0]
	}
	return settingKeys[backendSetting].founding
}
