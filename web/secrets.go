package web

import (
	"net/http"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/internal/team"
	"github.com/k3yard/k3yard/views"
)

// A browser sends a line break as %0D%0A.
const maxSecretFormBytes = 6*team.MaxSecretBytes + maxFormBytes

func (s *Server) routeSecrets() {
	all, one := views.SecretsURL(":name"), views.SecretsURL(":name", ":secret")
	s.get(all, func(r *request) error { return s.renderSecrets(r, http.StatusOK, views.Secrets{}) })
	s.router.POST(all, s.signedIn(s.addSecret, maxSecretFormBytes))
	s.get(one, func(r *request) error { return s.renderSecret(r, http.StatusOK, nil) })
	s.router.POST(one, s.signedIn(s.replaceSecret, maxSecretFormBytes))
	s.post(one+"/delete", s.deleteSecret)
}

func secretView(info service.SecretInfo) views.Secret {
	return views.Secret{Secret: info.Secret, UsedBy: each(info.UsedBy, func(user service.SecretUser) views.SecretUser { return views.SecretUser(user) })}
}

func (s *Server) renderSecrets(r *request, status int, page views.Secrets) error {
	secrets, err := s.service.TeamSecrets(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	page.Team, page.Secrets, page.Saved = r.name(), each(secrets, secretView), r.QueryParam("saved")
	return render(r, status, views.SecretsPage(r.page, page))
}

func (s *Server) renderSecret(r *request, status int, problems cluster.Problems) error {
	secret, err := s.service.TeamSecret(r.ctx(), r.actor, r.name(), r.Param("secret"))
	if err != nil {
		return err
	}
	return render(r, status, views.SecretPage(r.page, secretView(secret), problems))
}

func (s *Server) addSecret(r *request) error {
	saved, _, err := s.service.SaveSecret(r.ctx(), r.actor, r.name(), service.NewSecret{Name: r.field("name"), Value: r.field("value"), MustBeNew: true})
	if statusOf(err) == http.StatusUnprocessableEntity {
		return s.renderSecrets(r, http.StatusUnprocessableEntity, views.Secrets{Name: r.field("name"), Problems: formProblems(err)})
	}
	return showSaved(r, saved, err)
}

func (s *Server) replaceSecret(r *request) error {
	saved, _, err := s.service.SaveSecret(r.ctx(), r.actor, r.name(), service.NewSecret{Name: r.Param("secret"), Value: r.field("value"), MustExist: true})
	if statusOf(err) == http.StatusUnprocessableEntity {
		return s.renderSecret(r, http.StatusUnprocessableEntity, formProblems(err))
	}
	return showSaved(r, saved, err)
}

func showSaved(r *request, saved service.SecretInfo, err error) error {
	if err != nil {
		return err
	}
	return redirect(r, views.SecretsURL(saved.Team)+"?saved="+string(saved.Name))
}

func (s *Server) deleteSecret(r *request) error {
	if err := s.service.DeleteSecret(r.ctx(), r.actor, r.name(), r.Param("secret")); err != nil {
		return err
	}
	return redirect(r, views.SecretsURL(r.name()))
}
