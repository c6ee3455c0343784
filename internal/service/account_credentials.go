package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/k3yard/k3yard/internal/audit"
	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/gce"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
	"github.com/k3yard/k3yard/internal/store"
)

const maxURLLength = 500

var printable = regexp.MustCompile(`^[[:graph:]]*$`)

// NewAccount is a request to add a cloud account.
type NewAccount struct {
	Name, Provider, Token       string
	Endpoint, CA, Proxy, Mirror string
	Upload                      bool
	// These are as in cloud.Account, and only some providers take each.
	Tenant, Subscription, ClientID, Project string
	Currency, LoginEndpoint, PricesEndpoint string
	Regions                                 []string
	// Teams are those that may use it. Nil means the default team.
	Teams []string
}

// AddAccount checks the token with the cloud, and stores it sealed. An account of existing hosts has none.
func (s *Service) AddAccount(ctx context.Context, actor Actor, request NewAccount) (AccountInfo, error) {
	if err := s.requireAdmin(actor, "account.add", request.Name); err != nil {
		return AccountInfo{}, err
	}
	if request.Teams == nil {
		request.Teams = []string{cluster.DefaultTeam}
	}
	account, credentials := request.account(), cloud.Credentials{Token: strings.TrimSpace(request.Token)}
	problems := checkAccount(account, credentials)
	problems = append(problems, s.checkTeams(account.Teams)...)
	if err := problems.Err(); err != nil {
		return AccountInfo{}, err
	}
	if !account.Provider.Can().Inventory {
		if err := s.verify(ctx, account, credentials, nil); err != nil {
			return AccountInfo{}, err
		}
	}
	s.accounts.Lock()
	defer s.accounts.Unlock()
	if err := s.store.CreateAccount(account, &credentials); errors.Is(err, store.ErrExists) {
		return AccountInfo{}, refuse(Conflict, "A cloud account is already named %s.", account.Name)
	} else if err != nil {
		return AccountInfo{}, err
	}
	s.record(actor, audit.Entry{Action: "account.add", Target: account.Name, Detail: strings.Join(account.Teams, ", ")})
	return AccountInfo{Account: *account}, nil
}

func (r NewAccount) account() *cloud.Account {
	account := &cloud.Account{
		Name: strings.TrimSpace(r.Name), Provider: cluster.ProviderName(lowered(r.Provider)),
		Tenant: lowered(r.Tenant), Subscription: lowered(r.Subscription), ClientID: lowered(r.ClientID), Project: lowered(r.Project),
		Regions: regionList(r.Regions), Currency: strings.ToUpper(strings.TrimSpace(r.Currency)),
		Endpoint: baseURL(r.Endpoint), LoginEndpoint: baseURL(r.LoginEndpoint), PricesEndpoint: baseURL(r.PricesEndpoint),
		Proxy: baseURL(r.Proxy), Mirror: baseURL(r.Mirror), CA: strings.TrimSpace(r.CA), CreatedAt: now(),
		Upload: r.Upload, Teams: slices.Compact(slices.Sorted(slices.Values(r.Teams))),
	}
	if account.Provider == cluster.Azure {
		account.Currency = cmp.Or(account.Currency, defaultAzureCurrency)
	}
	if key, err := gce.ReadKey(r.Token); err == nil && account.Provider == cluster.GCE {
		account.Project = cmp.Or(account.Project, key.Project)
	}
	return account
}

func baseURL(address string) string { return strings.TrimRight(strings.TrimSpace(address), "/") }

func checkAccount(account *cloud.Account, credentials cloud.Credentials) cluster.Problems {
	var ps cluster.Problems
	if cluster.CheckName(&ps, "name", account.Name) && account.Name == "new" {
		ps.Addf("name", `"new" is reserved. Choose another name.`)
	}
	if !account.Provider.Known() {
		ps.Addf("provider", "%s is not a provider of this release. Use %s.", cluster.Quote(string(account.Provider)), cluster.Either(cluster.ProviderNames()))
	}
	if account.Provider.Can().Inventory {
		checkHostsAccount(&ps, account, credentials)
	} else {
		checkCloudAccount(&ps, account, credentials)
	}
	if account.Provider.Known() {
		refuseForeignSettings(&ps, account)
	}
	checkURL(&ps, "proxy", account.Proxy)
	checkURL(&ps, "mirror", account.Mirror)
	if _, err := account.TLSConfig(); err != nil {
		ps.Addf("ca", "Give certificates in PEM form, each starting with -----BEGIN CERTIFICATE-----.")
	} else if strings.Contains(account.CA, "PRIVATE KEY") {
		ps.Addf("ca", "This holds a private key. Give only the certificates.")
	}
	return ps
}

func checkHostsAccount(ps *cluster.Problems, account *cloud.Account, credentials cloud.Credentials) {
	if credentials.Token != "" {
		ps.Addf("token", "Leave the token out: each host has its own way of signing in.")
	}
	if account.Endpoint != "" {
		ps.Addf("endpoint", "Leave the endpoint out: existing hosts have no API.")
	}
}

func checkCloudAccount(ps *cluster.Problems, account *cloud.Account, credentials cloud.Credentials) {
	kind := accountKindOf(account.Provider)
	kind.checkSecret(ps, credentials.Token)
	kind.check(ps, account)
	if account.Upload {
		ps.Addf("upload", "Leave upload out: a cloud's machines download their release as they boot. Give a mirror instead.")
	}
}

func checkURL(ps *cluster.Problems, field, address string) {
	switch parsed, err := url.Parse(address); {
	case address == "":
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || !printable.MatchString(address):
		ps.Addf(field, "Give a URL that starts with https:// or http://.")
	case parsed.User != nil:
		ps.Addf(field, "Leave the user and password out: this URL is shown to people and copied to machines.")
	case strings.ContainsAny(address, "?#") || len(address) > maxURLLength:
		ps.Addf(field, "Give a base URL of up to %d characters, with no ? or #.", maxURLLength)
	}
}

// verify has the cloud check the credentials, which must also see each of the
// given clusters. In another project they would look deleted, and go on billing.
func (s *Service) verify(ctx context.Context, account *cloud.Account, credentials cloud.Credentials, clusters []*cluster.Cluster) error {
	kind := accountKindOf(account.Provider)
	provider, err := s.connect(*account, credentials)
	if err != nil {
		return problem("token", "This %s cannot be used: %s.", kind.secret, withoutSecret(err, credentials))
	}
	defer provider.Close()
	var listing cloud.Listing
	if err = provider.Verify(ctx); err == nil && len(clusters) > 0 {
		listing, err = provider.Recount(ctx)
	}
	switch reason := withoutSecret(err, credentials); {
	case errors.Is(err, cloud.ErrCredentials):
		return problem("token", "%s does not accept this %s (%s). %s",
			kind.company, kind.secret, strings.TrimPrefix(reason, cloud.ErrCredentials.Error()+": "), kind.advice(account, credentials.Token))
	case errors.Is(err, cloud.ErrRefused) && slices.ContainsFunc(account.Regions, func(region string) bool { return strings.Contains(reason, region) }):
		return problem("regions", "This cannot be used: %s.", strings.TrimPrefix(reason, cloud.ErrRefused.Error()+": "))
	case err != nil && account.Endpoint != "":
		return problem("endpoint", "The %s could not be checked here: %s.", kind.secret, reason)
	case err != nil:
		return problem("token", "The %s could not be checked with %s: %s.", kind.secret, kind.company, reason)
	}
	for _, c := range clusters {
		if len(plan.Owned(c, listing)) == 0 {
			return problem("token", "This %s is for another %s: it does not see cluster %s.", kind.secret, kind.scope, c.Name())
		}
	}
	if len(clusters) == 0 && len(account.Regions) > 0 {
		return checkRegionsOffered(ctx, provider, account, credentials)
	}
	return nil
}

func withoutSecret(err error, credentials cloud.Credentials) string {
	return strings.TrimSuffix(strings.ReplaceAll(fmt.Sprint(err), credentials.Token, "[secret]"), ".")
}

// checkRegionsOffered finds a misspelt region now, and not when a cluster has nowhere to go.
func checkRegionsOffered(ctx context.Context, provider cloud.Provider, account *cloud.Account, credentials cloud.Credentials) error {
	catalogue, err := provider.Catalogue(ctx)
	if err != nil {
		return problem("regions", "The sizes of these regions cannot be read: %s.", withoutSecret(err, credentials))
	}
	var ps cluster.Problems
	for _, region := range account.Regions {
		if len(catalogue.LocationsIn(region)) == 0 {
			ps.Addf("regions", "This %s has no region %s to build in.", accountKindOf(account.Provider).scope, cluster.Quote(region))
		}
	}
	return ps.Err()
}

// ReplaceToken gives an account a new token, secret or key for the same project or subscription.
func (s *Service) ReplaceToken(ctx context.Context, actor Actor, name, token string) error {
	if err := s.requireAdmin(actor, "account.replace-token", name); err != nil {
		return err
	}
	info, err := s.Account(ctx, actor, name)
	if err != nil {
		return err
	}
	if info.Provider.Can().Inventory {
		return refuse(Conflict, "%s has no token. Each of its hosts has its own way of signing in.", name)
	}
	var problems cluster.Problems
	credentials := cloud.Credentials{Token: strings.TrimSpace(token)}
	if accountKindOf(info.Provider).checkSecret(&problems, credentials.Token); len(problems) > 0 {
		return problems
	}
	s.accounts.Lock()
	defer s.accounts.Unlock()
	clusters, err := s.store.Clusters()
	if err != nil {
		return err
	}
	built := slices.DeleteFunc(builtIn(name, clusters), func(c *cluster.Cluster) bool {
		return len(c.Status.Billing.Lines) == 0 || c.Unreviewed // It may have been deleted since the backup.
	})
	if err := s.verify(ctx, &info.Account, credentials, built); err != nil {
		return err
	}
	if err := s.store.ReplaceCredentials(name, &credentials); err != nil {
		return missing(err, "cloud account", name)
	}
	s.engine.Reopen(name)
	s.record(actor, audit.Entry{Action: "account.replace-token", Target: name})
	return nil
}

func (s *Service) checkTeams(names []string) cluster.Problems {
	var ps cluster.Problems
	for i, name := range names {
		if _, err := s.store.Team(name); err != nil {
			ps.Addf(fmt.Sprintf("teams[%d]", i), "There is no team %s.", cluster.Quote(name))
		}
	}
	return ps
}
