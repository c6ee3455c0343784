package web

import (
	"net/http"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/views"
)

func (e *editing) show() error {
	if err := e.prepare(); err != nil {
		return err
	}
	return e.send(http.StatusOK)
}

// refuse shows the editor with the focus on its problems, if it has any.
func (e *editing) refuse() error {
	if err := e.prepare(); err != nil {
		return err
	}
	if len(e.Quote.Problems)+len(e.Unsealed) == 0 {
		return e.send(http.StatusOK)
	}
	return e.send(http.StatusUnprocessableEntity)
}

func (e *editing) send(status int) error {
	if wantsFragment(e) {
		return render(e, status, views.EditorForm(e.page, &e.Editor))
	}
	return render(e, status, views.EditorPage(e.page, &e.Editor))
}

// prepare gathers all that the editor shows besides what was typed.
func (e *editing) prepare() error {
	if err := e.quote(); err != nil {
		return err
	}
	if _, err := e.findOthers(); err != nil {
		return err
	}
	account := e.Quote.Spec.Account
	site, _ := e.site(e.Quote.Spec.Team)
	e.Teams, e.Templates = each(e.sites, func(s service.Site) string { return s.Team }), site.Templates
	e.Storages = site.Storages
	e.Accounts = slices.DeleteFunc(e.Accounts, func(a views.Account) bool { return site.Team != "" && !slices.Contains(site.Accounts, a.Name) })
	if e.InYAML || !hasAccount(e.Accounts, account) {
		return nil
	}
	if e.OwnsSecrets = site.Team != "" && e.actor.Role(site.Team) == team.Owner; e.OwnsSecrets {
		secrets, err := e.service.TeamSecrets(e.ctx(), e.actor, site.Team)
		if err != nil {
			return err
		}
		e.Secrets = each(secrets, func(s service.SecretInfo) cluster.SecretName { return s.Name })
	}
	// The form works without these lists, and the quote says why one is missing.
	e.Channels, _ = e.service.Channels(e.ctx(), e.actor, account, e.Quote.Spec.Distribution())
	e.Catalogue, _ = e.service.Catalogue(e.ctx(), e.actor, account)
	if e.Catalogue != nil && e.current == nil && !e.Form.Can().Inventory && !e.Form.External.On {
		e.pricePresets(account)
	}
	return nil
}

func (e *editing) quote() error {
	var preview service.Preview
	doc, err := e.document()
	if err == nil {
		preview, err = e.service.PreviewCluster(e.ctx(), e.actor, doc, e.precondition())
	}
	if err != nil {
		e.Quote = views.Quote{Spec: doc.Spec.WithDefaults(), Problems: formProblems(err), Rules: preview.Rules}
		if e.Quote.Problems == nil {
			return err
		}
		return nil
	}
	e.Quote = quoteView(&preview)
	return nil
}

func quoteView(preview *service.Preview) views.Quote {
	return views.Quote{
		Spec: preview.Spec, Problems: preview.Problems, Version: preview.Version, Warnings: preview.Warnings,
		Priced: preview.Priced, Bill: preview.Estimate.Bill, MonthlyMax: preview.Estimate.MonthlyMax, MaxUnknown: preview.Estimate.MaxUnknown,
		Hosts: takenHosts(preview.Changes), Effect: effectView(preview), Rules: preview.Rules,
		Allowance: views.Allowance{
			Currency: preview.Allowance.Currency, Budget: preview.Allowance.Budget, Committed: preview.Allowance.Committed,
			Unknown: preview.Allowance.Unknown, Overruns: preview.Allowance.Overruns,
		},
	}
}

func (e *editing) pricePresets(account string) {
	e.PresetPrices = map[string]cluster.Bill{}
	for _, preset := range e.Templates {
		doc := cluster.Document{Spec: cluster.Spec{Team: e.Quote.Spec.Team, Account: account, Template: preset.Name}}
		if preview, err := e.service.PreviewCluster(e.ctx(), e.actor, doc, e.precondition()); err == nil && preview.Priced {
			e.PresetPrices[preset.Name] = preview.Estimate.Bill
		}
	}
}

func effectView(p *service.Preview) views.Effect {
	if !p.IsEdit() {
		return views.Effect{}
	}
	return views.Effect{
		Unchanged: p.Unchanged(), Changes: each(p.Changes, changeView), Before: p.Before, Diff: p.Diff(), Digest: p.Loss.Digest, Volumes: p.Loss.Volumes,
	}
}

// takenHosts lists the nodes that are installed on existing hosts.
func takenHosts(changes []plan.Change) []views.Change {
	return each(slices.DeleteFunc(slices.Clone(changes), func(c plan.Change) bool { return c.Action != plan.ChangeCreate || c.Resource != "node" }), changeView)
}

func changeView(c plan.Change) views.Change {
	return views.Change{Action: string(c.Action), Resource: c.Resource, Name: c.Name, Detail: c.Detail, Volumes: c.Volumes}
}

func consentAdvice(refusal *service.UnconfirmedError) string {
	fate := "destroyed"
	if refusal.Releases {
		fate = "released"
	}
	switch {
	case refusal.Stale:
		return "Nothing has been saved: this is no longer what you confirmed. Check what changes now."
	case len(refusal.Volumes) > 0:
		return "Nothing has been saved. Tick both boxes to confirm what is " + fate + "."
	}
	return "Nothing has been saved. Tick the box to confirm what is " + fate + "."
}
