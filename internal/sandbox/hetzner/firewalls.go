package hetzner

import (
	"cmp"
	"net/http"
	"slices"
)

const (
	maxFirewallsPerServer = 5

	targetServer   = "server"
	targetSelector = "label_selector"
)

type firewall struct {
	meta
	Rules     []wireRule    `json:"rules"`
	AppliedTo []application `json:"applied_to"`
}

// application ties a firewall to a server or to a label selector.
type application struct {
	Type     string       `json:"type"`
	Server   idRef        `json:"server,omitzero"`
	Selector *selectorRef `json:"label_selector,omitempty"`
}

func onServer(id int64) application { return application{Type: targetServer, Server: idRef{id}} }

func (a application) same(b application) bool {
	return a.Type == b.Type && a.Server == b.Server && sameSelector(a.Selector, b.Selector)
}

func sameSelector(a, b *selectorRef) bool { return a == b || a != nil && b != nil && *a == *b }

type firewallView struct {
	meta
	Rules     []wireRule        `json:"rules"`
	AppliedTo []applicationView `json:"applied_to"`
}

type applicationView struct {
	application
	Matches []application `json:"applied_to_resources,omitempty"`
}

var firewalls = collection[*firewall, firewallView]{
	kind:      Firewalls,
	table:     func(p *project) table[*firewall] { return p.Firewalls },
	view:      viewFirewall,
	checkName: checkPlainName,
}

func addFirewallRoutes(t routeTable) {
	firewalls.addRoutes(t)
	t.add("POST /firewalls", createFirewall)
	t.add("DELETE /firewalls/{id}", firewalls.with(deleteFirewall))
	t.add("POST /firewalls/{id}/actions/set_rules", firewalls.with(setRules))
	t.add("POST /firewalls/{id}/actions/apply_to_resources", firewalls.with(applyFirewall))
	t.add("POST /firewalls/{id}/actions/remove_from_resources", firewalls.with(removeFirewall))
}

func viewFirewall(r *request, f *firewall) firewallView {
	view := firewallView{f.meta, f.Rules, []applicationView{}}
	for _, a := range f.AppliedTo {
		shown := applicationView{application: a}
		if a.Type == targetSelector {
			for _, id := range r.p.selected(a.Selector) {
				shown.Matches = append(shown.Matches, onServer(id))
			}
		}
		view.AppliedTo = append(view.AppliedTo, shown)
	}
	return view
}

func (p *project) firewallsOf(serverID int64) []int64 {
	return p.Firewalls.ids(func(f *firewall) bool { return p.covers(f, serverID) })
}

func (p *project) covers(f *firewall, serverID int64) bool {
	if s := p.Servers[serverID]; s != nil && !s.isPublic() {
		return false
	}
	return slices.ContainsFunc(f.AppliedTo, func(a application) bool {
		return a.Server.ID == serverID || a.Type == targetSelector && slices.Contains(p.selected(a.Selector), serverID)
	})
}

func createFirewall(r *request) (reply, error) {
	var in struct {
		naming
		Rules   []wireRule    `json:"rules"`
		ApplyTo []application `json:"apply_to"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	rules, err := checkRules(in.Rules)
	if err = cmp.Or(err, firewalls.checkNew(r, in.naming), r.p.checkApplications(nil, in.ApplyTo)); err != nil {
		return reply{}, err
	}
	f := &firewall{r.newMeta(in.naming), rules, in.ApplyTo}
	r.p.Firewalls[f.ID] = f
	actions := r.firewallActions("apply_firewall", f, in.ApplyTo)
	if len(rules) > 0 {
		actions = slices.Insert(actions, 0, r.rulesAction(f))
	}
	return respond(http.StatusCreated, envelope{"firewall": viewFirewall(r, f), "actions": actions}), nil
}

func (p *project) checkApplications(existing, added []application) error {
	for i, a := range added {
		if err := p.checkApplication(a); err != nil {
			return err
		}
		if slices.ContainsFunc(added[:i], a.same) {
			return fail(unprocessable("server_already_added"), "a resource is named twice")
		}
		if slices.ContainsFunc(existing, a.same) {
			return fail(unprocessable("firewall_already_applied"), "the firewall is already applied to this resource")
		}
	}
	return nil
}

func (p *project) checkApplication(a application) error {
	covered := []int64{a.Server.ID}
	switch s := p.Servers[a.Server.ID]; {
	case a.Type == targetSelector && a.Server.ID == 0:
		if err := a.Selector.check(); err != nil {
			return err
		}
		covered = p.selected(a.Selector)
	case a.Type != targetServer || a.Selector != nil:
		return invalid("apply_to", "must name either a server or a label selector")
	case s == nil:
		return fail(codeNoSuchResource, "server with ID %d not found", a.Server.ID)
	case !s.isPublic():
		return errPrivateOnly()
	}
	for _, id := range covered {
		if len(p.firewallsOf(id)) >= maxFirewallsPerServer {
			return limitExceeded("firewalls_per_server_limit")
		}
	}
	return nil
}

func errPrivateOnly() error {
	return fail(unprocessable("private_net_only_server"), "a firewall needs a server with a public interface")
}

func (r *request) rulesAction(f *firewall) *action {
	a, _ := r.begin("set_firewall_rules", stepNothing, r.delays.Action, ref(Firewalls, f.ID))
	return a
}

func (r *request) firewallActions(command string, f *firewall, changed []application) []*action {
	actions := []*action{}
	for _, target := range changed {
		resources := []resourceRef{ref(Firewalls, f.ID)}
		if target.Type == targetServer {
			resources = append(resources, ref(Servers, target.Server.ID))
		}
		a, _ := r.begin(command, stepNothing, r.delays.Action, resources...)
		actions = append(actions, a)
	}
	return actions
}

func startedAll(actions ...*action) (reply, error) {
	return respond(http.StatusCreated, envelope{"actions": actions}), nil
}

func setRules(r *request, f *firewall) (reply, error) {
	var in struct {
		Rules []wireRule `json:"rules"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if in.Rules == nil {
		return reply{}, invalid("rules", "is required")
	}
	rules, err := checkRules(in.Rules)
	if err != nil {
		return reply{}, err
	}
	f.Rules = rules
	return startedAll(r.rulesAction(f))
}

func applyFirewall(r *request, f *firewall) (reply, error) {
	var in struct {
		ApplyTo []application `json:"apply_to"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	if err := r.p.checkApplications(f.AppliedTo, in.ApplyTo); err != nil {
		return reply{}, err
	}
	f.AppliedTo = append(f.AppliedTo, in.ApplyTo...)
	return startedAll(r.firewallActions("apply_firewall", f, in.ApplyTo)...)
}

func removeFirewall(r *request, f *firewall) (reply, error) {
	var in struct {
		RemoveFrom []application `json:"remove_from"`
	}
	if err := r.decode(&in); err != nil {
		return reply{}, err
	}
	for _, a := range in.RemoveFrom {
		switch {
		case slices.ContainsFunc(f.AppliedTo, a.same):
		case a.Server.ID != 0 && r.p.covers(f, a.Server.ID):
			return reply{}, fail(unprocessable("firewall_managed_by_label_selector"), "the firewall is applied by a label selector")
		default:
			return reply{}, fail(codeNoSuchResource, "the firewall is not applied to this resource")
		}
	}
	f.AppliedTo = keep(f.AppliedTo, func(a application) bool { return !slices.ContainsFunc(in.RemoveFrom, a.same) })
	return startedAll(r.firewallActions("remove_firewall", f, in.RemoveFrom)...)
}

func deleteFirewall(r *request, f *firewall) (reply, error) {
	if len(f.AppliedTo) > 0 || r.p.busy(f.ID) {
		return reply{}, fail(codeInUse, "firewall %d is still in use", f.ID)
	}
	delete(r.p.Firewalls, f.ID)
	return noContent()
}
