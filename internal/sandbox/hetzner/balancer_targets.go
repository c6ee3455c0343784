package hetzner

import (
	"net/netip"
	"slices"
)

// targetRule names a balancer's targets: one server, or a label selector.
type targetRule struct {
	application
	UsePrivateIP bool `json:"use_private_ip"`
}

// Target is a server behind a load balancer, at the address that is used.
type Target struct {
	ServerID int64
	IP       netip.Addr
	Private  bool
}

// resolve leaves out servers that lack the wanted kind of address.
func (p *project) resolve(b *balancer, rule targetRule) []Target {
	ids := []int64{rule.Server.ID}
	if rule.Type == targetSelector {
		ids = p.selected(rule.Selector)
	}
	var targets []Target
	for _, id := range ids {
		if ip := b.addressOf(p.Servers[id], rule.UsePrivateIP); ip.IsValid() {
			targets = append(targets, Target{id, ip, rule.UsePrivateIP})
		}
	}
	return targets
}

func (b *balancer) addressOf(s *server, private bool) netip.Addr {
	if !private {
		return s.PublicIP
	}
	for _, own := range b.Links {
		if l := s.Links.on(own.NetworkID); l.usable() {
			return l.IP
		}
	}
	return netip.Addr{}
}

func (p *project) allTargets(b *balancer) []Target {
	var targets []Target
	for _, rule := range b.Targets {
		for _, t := range p.resolve(b, rule) {
			if !slices.Contains(targets, t) {
				targets = append(targets, t)
			}
		}
	}
	return targets
}

func (r *request) addTarget(b *balancer, rule targetRule) error {
	switch {
	case rule.UsePrivateIP && len(b.Links) == 0:
		return errNotAttached()
	case !rule.UsePrivateIP && !b.reachableAt().IsValid():
		return fail(unprocessable("load_balancer_public_interface_disabled"), "a public target needs the public interface")
	case slices.ContainsFunc(b.Targets, func(t targetRule) bool { return t.same(rule.application) }):
		return fail(unprocessable("target_already_defined"), "the target is already defined")
	}
	if err := r.p.checkTarget(b, rule); err != nil {
		return err
	}
	grown := *b
	grown.Targets = append(slices.Clone(b.Targets), rule)
	if len(r.p.allTargets(&grown)) > r.catalogue.balancerType(b.Type).MaxTargets {
		return limitExceeded("targets_per_load_balancer_limit")
	}
	b.Targets = grown.Targets
	return nil
}

func (p *project) checkTarget(b *balancer, rule targetRule) error {
	if rule.Type == targetSelector && rule.Server.ID == 0 {
		return rule.Selector.check()
	}
	if rule.Type != targetServer || rule.Selector != nil {
		return invalid("type", "must be server or label_selector, with only the matching field")
	}
	s, err := p.Servers.find(Servers, rule.Server.ID)
	switch {
	case err != nil || b.addressOf(s, rule.UsePrivateIP).IsValid():
		return err
	case rule.UsePrivateIP:
		return fail(unprocessable("resolve_cloud_private_targets_error"), "server %d is not attached to the load balancer's network", s.ID)
	default:
		return fail(unprocessable("resolve_cloud_public_targets_error"), "server %d has no public IPv4 address", s.ID)
	}
}

func addTarget(r *request, b *balancer) (reply, error) {
	var in targetRule
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if err := r.addTarget(b, in); err != nil {
		return reply{}, err
	}
	return r.brief("add_target", ref(LoadBalancers, b.ID))
}

func removeTarget(r *request, b *balancer) (reply, error) {
	var in application
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	i := slices.IndexFunc(b.Targets, func(t targetRule) bool { return t.same(in) })
	if i < 0 {
		return reply{}, fail(codeNotFound, "target not found")
	}
	b.Targets = slices.Delete(b.Targets, i, i+1)
	return r.brief("remove_target", ref(LoadBalancers, b.ID))
}

type targetView struct {
	Type         string         `json:"type"`
	Server       *targetAddress `json:"server,omitempty"`
	Selector     *selectorRef   `json:"label_selector,omitempty"`
	Health       []portHealth   `json:"health_status,omitzero"`
	Targets      []targetView   `json:"targets,omitzero"`
	UsePrivateIP bool           `json:"use_private_ip"`
}

type targetAddress struct {
	ID int64      `json:"id"`
	IP netip.Addr `json:"ip"`
}

type portHealth struct {
	ListenPort uint16 `json:"listen_port"`
	Status     string `json:"status"`
}

func (r *request) viewTargets(b *balancer) []targetView {
	views := []targetView{}
	for _, rule := range b.Targets {
		if rule.Type == targetServer {
			ip := b.addressOf(r.p.Servers[rule.Server.ID], rule.UsePrivateIP)
			views = append(views, r.viewTarget(b, Target{rule.Server.ID, ip, rule.UsePrivateIP}))
			continue
		}
		view := targetView{Type: targetSelector, Selector: rule.Selector, UsePrivateIP: rule.UsePrivateIP, Targets: []targetView{}}
		for _, t := range r.p.resolve(b, rule) {
			view.Targets = append(view.Targets, r.viewTarget(b, t))
		}
		views = append(views, view)
	}
	return views
}

func (r *request) viewTarget(b *balancer, t Target) targetView {
	view := targetView{Type: targetServer, Server: &targetAddress{t.ServerID, t.IP}, UsePrivateIP: t.Private, Health: []portHealth{}}
	for _, s := range b.Services {
		status := "unknown"
		if healthy, probed := r.health[healthKey{b.ID, s.ListenPort, t}]; healthy {
			status = "healthy"
		} else if probed {
			status = "unhealthy"
		}
		view.Health = append(view.Health, portHealth{s.ListenPort, status})
	}
	return view
}
