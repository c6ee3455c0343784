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
	CephClient        = "ceph-client"
	Autoscaler        = "cluster-autoscaler"
	Issuer            = "lets-encrypt"
	UpgradeController = "system-upgrade-controller"
)

// Overridden is the overrides of one chart.
type Overridden struct {
	// Name is the add-on's, and Path its place in the spec.
	Name, Path string
	*Overrides
}

// Overridable lists every chart that can have overrides, wanted or not.
func (a *Addons) Overridable() []Overridden {
	var all []Overridden
	for _, own := range a.Keys() {
		if own.Name != MetricsServer && own.Name != CephClient {
			all = append(all, Overridden{own.Name, "addons." + own.Name, own.Overrides})
		}
	}
	for i := range a.Charts {
		all = append(all, Overridden{a.Charts[i].Name, item("addons.charts", i), &a.Charts[i].Overrides})
	}
	return all
}

// OverridesOf is zero for an add-on that has none.
func (a *Addons) OverridesOf(name string) Overrides {
	if found, ok := find(a.Overridable(), func(o Overridden) bool { return o.Name == name }); ok {
		return *found.Overrides
	}
	return Overrides{}
}

func (a *Addons) secretUses() []SecretUse {
	var uses []SecretUse
	for _, o := range a.Overridable() {
		uses = append(uses, SecretUse{Path: o.Path + ".valuesSecret", Name: o.ValuesSecret, Values: true})
	}
	return uses
}

// SettingsDisableMetrics reports whether a disable list of the servers names metrics-server.
func (s *Spec) SettingsDisableMetrics() bool {
	return slices.Contains(slices.Concat(s.Kubernetes.Settings.tidy()["disable"], s.ControlPlane.Settings.tidy()["disable"]), s.metricsComponent())
}

// RunsMetrics reports whether k3s runs metrics-server, also for a spec that was stored without the switch.
func (s *Spec) RunsMetrics() bool {
	return isTrue(cmp.Or(s.Addons.MetricsServer.Enabled, new(true))) && !s.SettingsDisableMetrics()
}

// validateAddons leaves what takes the catalogue to addon.Check.
func (s *Spec) validateAddons(ps *Problems) {
	noChart := func(name string, setting Addon) {
		ps.refuse(setting.Values != "", "addons."+name+".values", name+" is no chart, and has no values.")
		ps.refuse(setting.ValuesSecret != "", "addons."+name+".valuesSecret", name+" is no chart, and has no values.")
	}
	noChart(MetricsServer, s.Addons.MetricsServer)
	noChart(CephClient, s.Addons.CephClient)
	if s.Addons.MetricsServer.On() && s.SettingsDisableMetrics() {
		ps.Addf("addons."+MetricsServer+".enabled", "The %s settings disable metrics-server. Switch it off here too, or take it out of disable.", s.Distribution().Title())
	}
}
