package web

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func accountView(a service.AccountInfo) views.Account {
	return views.Account{
		Name: a.Name, Endpoint: a.Endpoint, Proxy: a.Proxy, Mirror: a.Mirror,
		Simulated: a.Simulated, Clusters: a.Clusters, CreatedAt: a.CreatedAt,
	}
}

func (s *Server) accounts(r *request) ([]views.Account, error) {
	accounts, err := s.service.Accounts(r.ctx(), r.actor)
	return each(accounts, accountView), err
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func hasAccount(accounts []views.Account, name string) bool {
	return slices.ContainsFunc(accounts, func(a views.Account) bool { return a.Name == name })
}

func (s *Server) listAccounts(r *request) error {
	accounts, err := s.accounts(r)
	if err != nil {
		return err
	}
	done := ""
	if name := r.QueryParam("saved"); hasAccount(accounts, name) {
		done = "The token of " + name + " works, and has been stored."
	}
	return render(r, http.StatusOK, views.Accounts(r.page, accounts, done))
}

func (s *Server) showNewAccount(r *request) error {
	return render(r, http.StatusOK, views.NewAccount(r.page, views.AccountForm{}))
}

func (s *Server) addAccount(r *request) error {
	form := views.AccountForm{Name: r.field("name"), Endpoint: r.field("endpoint"), CA: r.field("ca"), Proxy: r.field("proxy"), Mirror: r.field("mirror")}
	account, err := s.service.AddAccount(r.ctx(), r.actor, service.NewAccount{
		Name: form.Name, Provider: "hetzner", Token: r.field("token"),
		Endpoint: form.Endpoint, CA: form.CA, Proxy: form.Proxy, Mirror: form.Mirror,
	})
	if form.Problems = formProblems(err); form.Problems != nil {
		return render(r, http.StatusUnprocessableEntity, views.NewAccount(r.page, form))
	}
	if err != nil {
		return err
	}
	return redirect(r, "/accounts?saved="+url.QueryEscape(account.Name))
}

func (s *Server) showAccount(r *request) error {
	account, err := s.service.Account(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	return render(r, http.StatusOK, views.AccountPage(r.page, accountView(account), nil))
}

func (s *Server) replaceToken(r *request) error {
	account, err := s.service.Account(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	err = s.service.ReplaceToken(r.ctx(), r.actor, account.Name, r.field("token"))
	if problems := formProblems(err); problems != nil {
		return render(r, http.StatusUnprocessableEntity, views.AccountPage(r.page, accountView(account), problems))
	}
	if err != nil {
		return err
	}
	return redirect(r, "/accounts?saved="+url.QueryEscape(account.Name))
}

func (s *Server) removeAccount(r *request) error {
	if err := s.service.RemoveAccount(r.ctx(), r.actor, r.name()); err != nil {
		return err
	}
	return redirect(r, "/accounts")
}
