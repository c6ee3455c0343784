package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/service"
	"github.com/k3yard/k3yard/views"
)

func accountView(a service.AccountInfo) views.Account {
	return views.Account{
		Name: a.Name, Endpoint: a.Endpoint, Proxy: a.Proxy, Mirror: a.Mirror, Provider: a.Provider, Upload: a.Upload,
		Simulated: a.Simulated, Clusters: a.Clusters, CreatedAt: a.CreatedAt,
		AccountScope: views.AccountScope{
			Tenant: a.Tenant, Subscription: a.Subscription, ClientID: a.ClientID, Project: a.Project,
			Regions: strings.Join(a.Regions, ", "), Currency: a.Currency, LoginEndpoint: a.LoginEndpoint, PricesEndpoint: a.PricesEndpoint,
		},
		Grant: views.Grant{Teams: a.Teams, AllTeams: a.AllTeams, CreatorsAdminister: a.CreatorsAdminister},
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

func isSimulated(accounts []views.Account, name string) bool {
	return slices.ContainsFunc(accounts, func(a views.Account) bool { return a.Simulated && a.Name == name })
}

func (s *Server) listAccounts(r *request) error {
	if err := s.service.RequireAdmin(r.ctx(), r.actor, "account.list"); err != nil {
		return err
	}
	accounts, err := s.accounts(r)
	if err != nil {
		return err
	}
	done := ""
	if i := slices.IndexFunc(accounts, func(a views.Account) bool { return a.Name == r.QueryParam("saved") && !a.Provider.Can().Inventory }); i >= 0 {
		done = accounts[i].SavedNotice()
	}
	return render(r, http.StatusOK, views.Accounts(r.page, accounts, done))
}

func (s *Server) showNewAccount(r *request) error {
	return s.renderNewAccount(r, http.StatusOK, views.AccountForm{Provider: cluster.ProviderName(r.QueryParam("provider")), Teams: []string{cluster.DefaultTeam}})
}

func (s *Server) renderNewAccount(r *request, status int, form views.AccountForm) (err error) {
	if form.Known, err = s.grantableTeams(r); err != nil {
		return err
	}
	return render(r, status, views.NewAccount(r.page, form))
}

func (s *Server) grantableTeams(r *request) ([]string, error) {
	if err := s.service.RequireAdmin(r.ctx(), r.actor, "account.grant"); err != nil {
		return nil, err
	}
	teams, err := s.service.Teams(r.ctx(), r.actor)
	return each(teams, func(t service.TeamInfo) string { return t.Name }), err
}

func (s *Server) addAccount(r *request) error {
	form := views.AccountForm{Name: r.field("name"), Endpoint: r.field("endpoint"), CA: r.field("ca"), Proxy: r.field("proxy"), Mirror: r.field("mirror")}
	form.Provider, form.Upload = cmp.Or(cluster.ProviderName(r.field("provider")), cluster.Hetzner), r.field("upload") != ""
	form.Teams = append([]string{}, r.Request().PostForm["teams"]...)
	form.AccountScope = views.AccountScope{
		Tenant: r.field("tenant"), Subscription: r.field("subscription"), ClientID: r.field("clientID"), Project: r.field("project"),
		Regions: r.field("regions"), Currency: r.field("currency"), LoginEndpoint: r.field("loginEndpoint"), PricesEndpoint: r.field("pricesEndpoint"),
	}
	account, err := s.service.AddAccount(r.ctx(), r.actor, service.NewAccount{
		Name: form.Name, Provider: string(form.Provider), Token: r.field("token"), Teams: form.Teams,
		Endpoint: form.Endpoint, CA: form.CA, Proxy: form.Proxy, Mirror: form.Mirror, Upload: form.Upload,
		Tenant: form.Tenant, Subscription: form.Subscription, ClientID: form.ClientID, Project: form.Project,
		Regions: strings.Fields(strings.ReplaceAll(form.Regions, ",", " ")), Currency: form.Currency, LoginEndpoint: form.LoginEndpoint, PricesEndpoint: form.PricesEndpoint,
	})
	if form.Problems = formProblems(err); form.Problems != nil {
		return s.renderNewAccount(r, http.StatusUnprocessableEntity, form)
	}
	if err != nil {
		return err
	}
	if account.Provider.Can().Inventory {
		return redirect(r, views.HostsURL(account.Name))
	}
	return redirect(r, "/accounts?saved="+url.QueryEscape(account.Name))
}

func (s *Server) showAccount(r *request) error { return s.renderAccount(r, http.StatusOK, nil) }

func (s *Server) renderAccount(r *request, status int, problems cluster.Problems) error {
	teams, err := s.grantableTeams(r)
	if err != nil {
		return err
	}
	account, err := s.service.Account(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	if r.Request().PostForm.Has("mirror") {
		account.Mirror, account.Upload = r.field("mirror"), r.field("upload") != ""
	}
	view := accountView(account)
	view.Replaced = r.QueryParam("done") == "token"
	if view.Rotation, err = s.tokenRotation(r); err != nil {
		return err
	}
	detached, err := s.service.DetachedClusters(r.ctx(), r.actor, r.name())
	if err != nil {
		return err
	}
	view.Detached = each(detached, func(d service.DetachedCluster) views.DetachedCluster { return views.DetachedCluster(d) })
	return render(r, status, views.AccountPage(r.page, view, teams, problems))
}

func (s *Server) replaceToken(r *request) error {
	err := s.service.ReplaceToken(r.ctx(), r.actor, r.name(), r.field("token"))
	if statusOf(err) == http.StatusUnprocessableEntity {
		return s.renderAccount(r, http.StatusUnprocessableEntity, formProblems(err))
	} else if err != nil {
		return err
	}
	return redirect(r, "/accounts/"+url.PathEscape(r.name())+"?done=token")
}

func (s *Server) setDelivery(r *request) error {
	err := s.service.SetDelivery(r.ctx(), r.actor, r.name(), service.Delivery{Mirror: r.field("mirror"), Upload: r.field("upload") != ""})
	if statusOf(err) == http.StatusUnprocessableEntity {
		return s.renderAccount(r, http.StatusUnprocessableEntity, formProblems(err))
	} else if err != nil {
		return err
	}
	return redirect(r, views.HostsURL(r.name())+"?done=delivery")
}

func (s *Server) grantAccount(r *request) error {
	grant := service.AccountGrant{
		Teams: r.Request().PostForm["teams"], AllTeams: r.field("allTeams") != "", CreatorsAdminister: r.field("creatorsAdminister") != "",
	}
	if err := s.service.GrantAccount(r.ctx(), r.actor, r.name(), grant); err != nil {
		return err
	}
	return redirect(r, "/accounts")
}

func (s *Server) removeAccount(r *request) error {
	if err := s.service.RemoveAccount(r.ctx(), r.actor, r.name()); err != nil {
		return err
	}
	return redirect(r, "/accounts")
}
