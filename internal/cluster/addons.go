package cluster

import (
	"cmp"
	"slices"
)

// MetricsServer is its key under addons, and its name in k3s's disable list.
const MetricsServer = "metrics-server"

// Other keys under addons.
const (
	// CephClient is no chart either.
	CephClient = "ceph-client"
	Autoscaler = "cluster-autoscaler"
)

func (s *Spec) defaultAddons() {
	for _, hetzners := range []*Addon{&s.Addons.CloudController, &s.Addons.CSI} {
		hetzners.Enabled = cmp.Or(hetzners.Enabled, new(s.Can().Controllers))
	}
	s.defaultCommonAddons()
}

// defaultCommonAddons fills in the switches that every provider has.
func (s *Spec) defaultCommonAddons() {
	a := &s.Addons
	for _, extra := range []*Addon{&a.CertManager, &a.Reloader, &a.Headlamp} {
		extra.Enabled = cmp.Or(extra.Enabled, new(false))
	}
	a.MetricsServer.Enabled = cmp.Or(a.MetricsServer.Enabled, new(!s.SettingsDisableMetrics()))
}

// SettingsDisableMetrics reports whether a disable list of the servers names metrics-server.
func (s *Spec) SettingsDisableMetrics() bool {
	return slices.Contains(slices.Concat(s.Kubernetes.Settings.tidy()["disable"], s.ControlPlane.Settings.tidy()["disable"]), MetricsServer)
}

// RunsMetrics reports whether k3s runs metrics-server, also for a spec that was stored without the switch.
func (s *Spec) RunsMetrics() bool {
	return isTrue(cmp.Or(s.Addons.MetricsServer.Enabled, new(true))) && !s.SettingsDisableMetrics()
}

func (s *Spec) validateMetrics(ps *Problems) {
	if s.Addons.MetricsServer.On() && s.SettingsDisableMetrics() {
		ps.Addf("addons."+MetricsServer+".enabled", "The k3s settings disable metrics-server. Switch it off here too, or take it out of disable.")
	}
}

func (a *Addons) secretUses() []SecretUse {
	var uses []SecretUse
	for i, chart := range a.Charts {
		uses = append(uses, SecretUse{Path: item("addons.charts", i) + ".valuesSecret", Name: chart.ValuesSecret, Values: true})
	}
	return uses
}
