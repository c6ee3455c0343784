package plan

import (
	"slices"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
)

// standing is one add-on set against the cluster.
type standing struct {
	// Chart is rendered only if complete is true, which takes that the add-on is wanted.
	addon.Chart
	wanted, complete bool
	seen             cluster.KubeChart
	earlier          cluster.AddonStatus
	// state is empty for an add-on that is neither wanted nor there.
	state cluster.AddonState
}

func (a standing) present() bool { return a.seen.Name != "" }

// standings lists the spec's add-ons and the catalogue's in order, then those that have left the spec.
func (s situation) standings() []standing {
	if s.Spec.External() {
		return nil
	}
	addons := addon.Of(&s.Spec)
	former := slices.Clone(s.Kube.Charts)
	for _, status := range s.Status.Addons {
		former = append(former, cluster.KubeChart{Name: status.Name, Namespace: status.Namespace, Version: status.Version})
	}
	for _, chart := range former {
		if _, known := addon.Named(addons, chart.Name); !known {
			addons = append(addons, addon.Former(chart))
		}
	}
	all := make([]standing, len(addons))
	for i, a := range addons {
		all[i] = s.standingOf(a)
	}
	return all
}

func (s situation) standingOf(a addon.Addon) standing {
	st := standing{Chart: addon.Chart{Addon: a}, wanted: a.Wanted(&s.Spec), seen: s.Kube.Chart(a.Name)}
	if i := slices.IndexFunc(s.Status.Addons, func(b cluster.AddonStatus) bool { return b.Name == a.Name }); i >= 0 {
		st.earlier = s.Status.Addons[i]
	}
	if st.wanted && !a.HostsOnly() {
		var inputs addon.Inputs
		if inputs, st.complete = s.addonInputs(a); st.complete {
			st.Chart = a.Render(inputs)
		}
	}
	st.state = s.addonState(st)
	return st
}

// addonInputs is false until all that the add-on's values depend on is known.
func (s situation) addonInputs(a addon.Addon) (addon.Inputs, bool) {
	network, complete := s.base(cloud.Network)
	inputs := addon.Inputs{
		ClusterID: s.ID, PodRange: s.Spec.Network.Pods, Location: s.Home, NetworkID: network.ID, Endpoint: s.Observation.Endpoint, Token: s.Token,
		Spec: s.Spec, Ingress: s.IngressEntries(), Revisions: s.Secrets, RancherHostname: s.RancherHostname(),
	}
	if complete = complete || !s.Spec.Can().Network; complete && a.Name == cluster.Autoscaler {
		inputs.Autoscaling, complete = s.autoscaling()
	}
	return inputs, complete && (a.Name != cluster.RancherAddon || inputs.RancherHostname != "")
}

func (s situation) addonSteps() []Step {
	var steps []Step
	all := s.standings()
	for _, a := range all {
		if action, needed := s.addonAction(a, all); needed {
			steps = append(steps, Step{Key: Key{Action: action, Subject: a.Name}, Chart: a.Chart})
		}
	}
	return steps
}

// addonAction has none for an add-on that waits for another, or for the nodes: their steps stand for it.
func (s situation) addonAction(a standing, all []standing) (action Action, needed bool) {
	switch {
	case a.seen.State == cluster.AddonUninstalling:
		return AwaitAddonGone, true
	case !a.wanted:
		return RemoveAddon, a.present() && s.mayUninstall(a.Addon) && !slices.ContainsFunc(all, func(other standing) bool {
			return other.state == cluster.AddonUninstalling && slices.Contains(other.Needs, a.Name) && !slices.Contains(a.Needs, other.Name)
		})
	case !a.complete:
		return action, false
	case a.seen.Digest != a.Digest() || !a.seen.Aborts || a.seen.Halted && a.seen.Retries != s.Retries || s.tokenOutdated(a):
		return ApplyAddon, (!a.UsesHosts() || s.prepared()) && !slices.ContainsFunc(all, func(other standing) bool {
			return other.state != cluster.AddonInstalled && slices.Contains(a.Needs, other.Name)
		})
	case a.seen.Halted:
		return ReportAddonFailed, true
	}
	return AwaitAddon, a.seen.State != cluster.AddonInstalled && !s.settled()
}

// mayUninstall needs an edit's consent for whatever would lose data. A restore can bring back a chart that has none.
func (s situation) mayUninstall(a addon.Addon) bool {
	return a.Fixed == "" && (a.Loses == "" || slices.Contains(s.Uninstalls, a.Name))
}

// absorbUninstalls spends a consent once its chart is gone.
func (s situation) absorbUninstalls() {
	s.Uninstalls = slices.DeleteFunc(s.Uninstalls, func(name string) bool { return s.Kube.Chart(name).Name == "" })
}
