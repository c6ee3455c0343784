package web

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) showQuickStart(r *request) error {
	return s.renderQuickStart(r, cluster.QuickStart{Name: "quickstart", Team: r.QueryParam("team"), Account: r.QueryParam("account")}, nil)
}

func (s *Server) submitQuickStart(r *request) (err error) {
	q := cluster.QuickStart{Name: r.field("name"), Team: r.field("team"), Account: r.field("account"), Location: r.field("location")}
	switch r.field("do") {
	case views.DoSave:
		if _, err = s.service.CreateQuickStart(r.ctx(), r.actor, q); err == nil {
			return redirect(r, home+"?q="+url.QueryEscape(q.Tidy().Name+"-"))
		}
	case views.DoAsk:
		var id string
		if id, err = s.service.RequestQuickStart(r.ctx(), r.actor, q); err == nil {
			return redirect(r, "/approvals/"+id)
		}
	}
	if status := statusOf(err); err != nil && (formProblems(err) == nil || status == http.StatusForbidden || status == http.StatusNotFound) {
		return err
	}
	return s.renderQuickStart(r, q, formProblems(err))
}

// renderQuickStart replaces a team, an account or a location that is not on offer by the first that is.
func (s *Server) renderQuickStart(r *request, q cluster.QuickStart, refusal cluster.Problems) error {
	sites, err := s.service.QuickStartSites(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	view := &views.QuickStart{Choices: q, Teams: each(sites, func(site service.Site) string { return site.Team })}
	if len(sites) > 0 {
		site := sites[max(0, slices.Index(view.Teams, q.Team))]
		view.Choices.Team, view.Accounts = site.Team, site.Accounts
		view.Choices.Account = site.Accounts[max(0, slices.Index(site.Accounts, q.Account))]
		if err := s.quoteQuickStart(r, view); err != nil {
			return err
		}
	}
	status := http.StatusOK
	if refusal != nil {
		status, view.Quote.Problems = http.StatusUnprocessableEntity, refusal
	}
	if wantsFragment(r) {
		return render(r, status, views.QuickStartForm(r.page, view))
	}
	return render(r, status, views.QuickStartPage(r.page, view))
}

func (s *Server) quoteQuickStart(r *request, view *views.QuickStart) error {
	// The preview says why either cannot be had.
	account, _ := s.service.Account(r.ctx(), r.actor, view.Choices.Account)
	view.Simulated = account.Simulated
	if catalogue, err := s.service.Catalogue(r.ctx(), r.actor, view.Choices.Account); err == nil {
		view.Locations = catalogue.Locations
		if _, offered := catalogue.Location(view.Choices.Location); !offered {
			view.Choices.Location = ""
		}
	}
	preview, err := s.service.PreviewQuickStart(r.ctx(), r.actor, view.Choices)
	if view.Quote = quoteView(&preview); err != nil {
		if view.Quote = (views.Quote{Problems: formProblems(err)}); view.Quote.Problems == nil {
			return err
		}
	} else if preview.Companion != nil {
		view.Workload = preview.Companion.Spec
	}
	return nil
}
