package web

import (
	"cmp"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/template"
	"github.com/k3yard/k3yard/views/specform"
)

const firstPreset = "development"

func offers(site service.Site, name string) bool {
	return slices.ContainsFunc(site.Templates, func(t *template.Template) bool { return t.Name == name })
}

// site is the team of that name, if the person can build for it.
func (e *editing) site(team string) (service.Site, bool) {
	if i := slices.IndexFunc(e.sites, func(s service.Site) bool { return s.Team == team }); i >= 0 {
		return e.sites[i], true
	}
	return service.Site{}, false
}

// start fills the form of a new cluster, for the team that best fits what the link asks for.
func (e *editing) start(team, account, templateName string) {
	fit := func(s service.Site) (score int) {
		// Each wish outweighs all those after it.
		for _, met := range []bool{len(s.Accounts) > 0, s.Team == team, offers(s, templateName), slices.Contains(s.Accounts, account), s.Team == cluster.DefaultTeam} {
			if score *= 2; met {
				score++
			}
		}
		return score
	}
	e.Form = specform.FromSpec(&cluster.Spec{Account: account, Template: cmp.Or(templateName, firstPreset)})
	if len(e.sites) > 0 {
		e.Form.Team = slices.MaxFunc(e.sites, func(a, b service.Site) int { return fit(a) - fit(b) }).Team
	}
	e.followTeam()
	e.restart(e.Form.Template)
}

// followTeam replaces an account or a template that the chosen team does not have.
func (e *editing) followTeam() {
	site, ok := e.site(e.Form.Team)
	if !ok {
		return
	}
	if len(site.Accounts) > 0 && !slices.Contains(site.Accounts, e.Form.Account) {
		e.Form.Account = site.Accounts[0]
	}
	switch {
	case e.Form.Template == "" || offers(site, e.Form.Template):
	case offers(site, firstPreset):
		e.restart(firstPreset)
	case len(site.Templates) > 0:
		e.restart(site.Templates[0].Name)
	}
}

// restart gives the form all of a template, and keeps only what names the cluster.
func (e *editing) restart(templateName string) { e.Form = e.freshForm(templateName) }

func (e *editing) freshForm(templateName string) specform.Form {
	named := cluster.Spec{Name: e.Form.Name, Team: e.Form.Team, Account: e.Form.Account, Template: templateName}
	// The rules are known before anything that can fail for long, and the quote reports the failure.
	preview, _ := e.service.PreviewCluster(e.ctx(), e.actor, cluster.Document{Spec: named}, e.precondition())
	named.Provider = preview.Provider
	return specform.FromSpec(new(preview.Rules.Fill(&named)))
}

// followAccount fits the form of a new cluster to the provider of the account that is chosen now.
func (e *editing) followAccount() {
	// The quote reports an account that cannot be had.
	if account, err := e.service.Account(e.ctx(), e.actor, e.Form.Account); err == nil && account.Provider.Can() != e.Form.Can() {
		e.Form.SwitchProvider(e.freshForm(e.Form.Template))
	}
}

// followChoices acts on a team or a template that was just picked in the form of a new cluster.
func (e *editing) followChoices() {
	// The form itself goes from one preset to another, since those give only sizes and protection.
	switch picked, before := e.field("preset"), e.field("template"); {
	case picked == "" || picked == before:
	case !cluster.IsPreset(picked) || before != "" && !cluster.IsPreset(before):
		e.restart(picked)
	case e.Form.Protect:
		preview, _ := e.service.PreviewCluster(e.ctx(), e.actor, e.Form.Document(), e.precondition()) // The quote reports a failure.
		e.Form.Protect = preview.Rules.Lock(template.Protect) == ""
	}
	// A save must not go to an account that the person has not seen.
	if e.field("do") == "" && e.field("team") != e.field("drawn-team") {
		e.followTeam()
	}
}

// sizeFreshPool starts a pool that was just added with a size, and a choice on repair, that the template allows.
func (e *editing) sizeFreshPool() {
	const count = "pools.count"
	rules := e.Quote.Rules
	if rules.Template == nil || len(rules.Template.Spec.Pools) == 0 {
		return
	}
	fresh, pattern := &e.Form.Pools[len(e.Form.Pools)-1], rules.Template.Spec.WithDefaults().Pools[0]
	if rules.Lock(count) != "" || rules.Bound(count).Min != "" || pattern.Autoscale.On() {
		fresh.SizeLike(&pattern.Machines)
	}
	if rules.Lock("pools.repair") != "" {
		fresh.Repair = pattern.Repaired()
	}
}
