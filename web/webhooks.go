package web

import (
	"net/http"

	"github.com/k3yard/k3yard/internal/notify"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func (s *Server) routeWebhooks() {
	s.get(views.WebhooksURL, s.listWebhooks)
	s.post(views.WebhooksURL, s.addWebhook)
	s.post(views.WebhooksURL+"/:name/test", s.testWebhook)
	s.post(views.WebhooksURL+"/:name/remove", s.removeWebhook)
}

func (s *Server) renderWebhooks(r *request, status int, page views.WebhookList) error {
	hooks, err := s.service.Webhooks(r.ctx(), r.actor)
	if err != nil {
		return err
	}
	page.Webhooks = each(hooks, func(w service.WebhookInfo) views.Webhook { return views.Webhook(w) })
	if page.Teams, err = s.service.OwnedTeamNames(r.ctx(), r.actor); err != nil {
		return err
	}
	return render(r, status, views.Webhooks(r.page, page))
}

func blankWebhookForm() views.WebhookForm {
	return views.WebhookForm{Format: notify.JSON, Kinds: notify.Kinds()}
}

func (s *Server) listWebhooks(r *request) error {
	return s.renderWebhooks(r, http.StatusOK, views.WebhookList{Form: blankWebhookForm()})
}

func (s *Server) addWebhook(r *request) error {
	form := views.WebhookForm{
		Name: r.field("name"), Format: notify.Format(r.field("format")), Team: r.field("team"),
		Kinds: each(r.Request().PostForm["kinds"], func(kind string) notify.Kind { return notify.Kind(kind) }),
	}
	added, secret, err := s.service.AddWebhook(r.ctx(), r.actor, service.NewWebhook{
		Name: form.Name, URL: r.field("url"), Format: form.Format, Team: form.Team, Kinds: form.Kinds,
	})
	if statusOf(err) == http.StatusUnprocessableEntity {
		form.Problems = formProblems(err)
		return s.renderWebhooks(r, http.StatusUnprocessableEntity, views.WebhookList{Form: form})
	}
	if err != nil {
		return err
	}
	return s.renderWebhooks(r, http.StatusOK, views.WebhookList{Form: blankWebhookForm(), Added: added.Webhook, Secret: secret})
}

func (s *Server) testWebhook(r *request) error {
	if _, err := s.service.TestWebhook(r.ctx(), r.actor, r.name()); err != nil {
		return err
	}
	return redirect(r, views.WebhooksURL)
}

func (s *Server) removeWebhook(r *request) error {
	if err := s.service.RemoveWebhook(r.ctx(), r.actor, r.name()); err != nil {
		return err
	}
	return redirect(r, views.WebhooksURL)
}
