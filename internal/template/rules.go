package template

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
)

// Rules say what one person may write in one cluster's spec. The zero value allows everything.
type Rules struct {
	// Template is nil if the spec names none, or one that is gone.
	Template *Template
	// Current is nil for a new cluster.
	Current *cluster.Spec
	// Member holds the person to the allow-list, and to the template if there is one.
	Member bool
	// TemplateOnly holds the person to the template, whatever their role.
	TemplateOnly bool
	// LifetimeLimited says that the team has a longest lifetime.
	LifetimeLimited bool
}

// Held reports whether any field can be closed to the person.
func (r Rules) Held() bool { return r.Member || r.TemplateOnly }

// Lock says why a field must stay as it is. It is empty for a field that is open.
func (r Rules) Lock(field Field) string {
	switch {
	case !r.Held() || slices.Contains(naming, field) || field == Choice && r.Current == nil:
		return ""
	case field == Choice:
		return "A cluster keeps the template that it was made from."
	case field == Protect:
		return r.protectLock()
	case !r.TemplateOnly && !slices.Contains(MemberFields(), field):
		return "Only an owner of the team may change this."
	case r.Member && field.scales() && !r.autoscales():
		return "Only an owner of the team may start autoscaling: any pod on such a node can read the token with which nodes join."
	case r.Template != nil:
		if _, open := r.Template.Allow[field]; !open {
			return "Template " + r.Template.Name + " does not let this be changed."
		}
	case r.TemplateOnly && r.Current != nil:
		return "Only what a template allows may be changed, and this cluster has none that is still on offer. Ask an admin."
	case r.TemplateOnly && !slices.Contains(MemberFields(), field):
		return "No template lets this be changed."
	}
	return ""
}

// autoscales reports whether an owner or the template has accepted what autoscaling exposes.
func (r Rules) autoscales() bool {
	return r.Current != nil && len(r.Current.AutoscaledGroups()) > 0 || r.Template != nil && len(r.Template.Spec.AutoscaledGroups()) > 0
}

func (r Rules) protectLock() string {
	switch protected := r.base().Protected(); {
	case protected && r.Member:
		return "Only an owner of the team may switch protection off."
	case protected:
	case r.Member && r.LifetimeLimited:
		return "A protected cluster never expires, and the team has a longest lifetime. Ask an owner."
	case r.Template != nil && (r.Bound(Lifetime).Max != "" || r.Lock(Lifetime) != "" && r.base().ExpiresAfter != ""):
		return "A protected cluster never expires, and template " + r.Template.Name + " limits the lifetime."
	}
	return ""
}

// Bound is what an open field may be changed to.
func (r Rules) Bound(field Field) Bound {
	if !r.Held() || r.Template == nil {
		return Bound{}
	}
	return r.Template.boundOf(field)
}

// base is what a spec starts from. A cluster that keeps its template starts
// from itself, so that a later change of the template does not reach it.
func (r Rules) base() *cluster.Spec {
	switch {
	case r.Current != nil && (r.Template == nil || r.Template.Name == r.Current.Template):
		return r.Current
	case r.Template != nil:
		return &r.Template.Spec
	}
	return &cluster.Spec{}
}

// pattern gives a new pool the fields that are locked or bounded.
func (r Rules) pattern() cluster.Pool {
	if r.Template == nil || len(r.Template.Spec.Pools) == 0 {
		return cluster.Pool{}
	}
	return r.Template.Spec.Pools[0]
}

// Fill gives a spec what it leaves out: every field if it names a stored
// template, and otherwise the locked ones. A list that was written empty stays so.
func (r Rules) Fill(written *cluster.Spec) cluster.Spec {
	spec, base := *written, r.base()
	if spec.External() && !base.External() { // A template's servers, ranges and add-ons are not filled in.
		fitted := base.Clone()
		fitted.ControlPlane.External = spec.ControlPlane.External
		fitted.DropNeedless()
		base = &fitted
	}
	everything := spec.NamesStoredTemplate()
	if r.Lock(Choice) != "" {
		spec.Template, everything = cmp.Or(spec.Template, base.Template), base.NamesStoredTemplate()
	}
	if r.Current != nil {
		spec.Protect = cmp.Or(spec.Protect, r.Current.Protect)
	}
	switch spec.Pools = slices.Clone(spec.Pools); {
	case spec.Pools != nil:
	case everything || r.Lock(Pools) != "":
		spec.Pools = slices.Clone(base.Pools)
	default:
		spec.Pools = spec.WithDefaults().Pools
	}
	for _, p := range pairs(&spec, base, r.pattern()) {
		locked, bound := r.Lock(p.field) != "", r.Bound(p.field)
		if leftOut := p.mine.IsZero() || p.fresh && locked && blank(p.mine); !leftOut || p.yields(&spec, locked) || p.idle(&spec) {
			continue
		}
		if locked || everything && !p.fresh || p.fresh && bound.String() != "" {
			p.mine.Set(p.theirs)
			p.narrow(&spec, locked)
		}
		if p.mine.IsZero() && (r.Current == nil || p.fresh) {
			bound.fallback(p)
		}
	}
	if spec.SettingsDisableMetrics() != base.SettingsDisableMetrics() {
		spec.Addons.MetricsServer = written.Addons.MetricsServer // Left out, it follows the new list.
	}
	r.holdProtection(&spec)
	return spec.Clone()
}

// Permitted is a filled spec with each locked field put back. Once both have
// their defaults, Check compares the two.
func (r Rules) Permitted(filled *cluster.Spec) cluster.Spec {
	spec := filled.Clone()
	for _, p := range pairs(&spec, r.base(), r.pattern()) {
		if r.Lock(p.field) != "" && (!blank(p.mine) || !p.idle(&spec)) {
			p.mine.Set(p.theirs)
		}
	}
	r.holdProtection(&spec)
	return spec.Clone()
}

// holdProtection keeps a preset from protecting the cluster of someone who may not: it would never expire.
func (r Rules) holdProtection(spec *cluster.Spec) {
	if r.Lock(Protect) != "" {
		spec.Protect = cmp.Or(spec.Protect, new(false))
	}
}

// Check finds each field that the person may not set as the spec has it.
func (r Rules) Check(spec, permitted *cluster.Spec) cluster.Problems {
	var ps cluster.Problems
	if !r.Held() {
		return nil
	}
	if spec.External() != permitted.External() { // Many defaults then differ too, which nobody has set.
		ps.Addf(cluster.ExternalPath, "%s", r.Lock(cluster.ExternalPath))
		return ps
	}
	base := r.base()
	added := func(p cluster.Pool) bool { return poolIndex(base, p.Name) < 0 }
	if why := r.Lock(Pools); why != "" && (len(spec.Pools) != len(base.Pools) || slices.ContainsFunc(spec.Pools, added)) {
		ps.Addf(string(Pools), "Pools cannot be added, removed or renamed. %s", why)
	}
	// Pools are compared by position: two of one name must not share a counterpart.
	wanted := pairs(permitted, permitted, cluster.Pool{})
	for i, p := range pairs(spec, spec, cluster.Pool{}) {
		// Hosts are locked wherever a count is, so their problem stands for both.
		group, _ := p.group(spec)
		namesHosts := strings.HasSuffix(p.path, ".count") && len(group.Hosts) > 0
		if p.theirs = wanted[i].mine; r.Lock(p.field) != "" && !p.same() && !namesHosts {
			ps.Addf(p.path, "%s", r.Lock(p.field))
		}
	}
	if r.Template != nil {
		ps = ps.Merge(r.Template.checkBounds(spec, r.Current))
	}
	if r.Member {
		ps = ps.Merge(r.checkLabels(spec))
	}
	return ps
}

// steeringDomains hold the node labels by which Kubernetes, k3s and the cloud's
// controllers place privileged pods, or decide which node to trust.
var steeringDomains = []string{"kubernetes.io", "k8s.io", "k3s.io", "rke2.io", "cattle.io", "hetzner.cloud"}

func steers(label string) bool {
	prefix, _, prefixed := strings.Cut(label, "/")
	return prefixed && label != "node-role.kubernetes.io/worker" &&
		slices.ContainsFunc(steeringDomains, func(domain string) bool { return strings.HasSuffix("."+prefix, "."+domain) })
}

func (r Rules) checkLabels(spec *cluster.Spec) cluster.Problems {
	var ps cluster.Problems
	for _, p := range pairs(spec, r.base(), r.pattern()) {
		if !strings.HasSuffix(string(p.field), ".labels") {
			continue
		}
		labels, _ := p.mine.Interface().(map[string]string)
		before, _ := p.theirs.Interface().(map[string]string)
		for _, key := range slices.Sorted(maps.Keys(labels)) {
			if had, ok := before[key]; steers(key) && (!ok || had != labels[key]) {
				ps.Addf(p.path+"."+key, "System components act on %s. Only an owner of the team may set it.", cluster.Quote(key))
			}
		}
	}
	return ps
}
