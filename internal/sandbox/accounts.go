package sandbox

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

const accountsPath = "/_sandbox/accounts/"

var projectName = regexp.MustCompile(`^[a-z][-a-z0-9]{4,18}[a-z0-9]$`)

// Account is the body with which k3yard's API adds an account on a stand-in.
type Account struct {
	Name           string   `json:"name"`
	Provider       string   `json:"provider"`
	Token          string   `json:"token"`
	Tenant         string   `json:"tenant,omitempty"`
	Subscription   string   `json:"subscription,omitempty"`
	ClientID       string   `json:"clientID,omitempty"`
	Project        string   `json:"project,omitempty"`
	Regions        []string `json:"regions"`
	Endpoint       string   `json:"endpoint"`
	LoginEndpoint  string   `json:"loginEndpoint,omitempty"`
	PricesEndpoint string   `json:"pricesEndpoint,omitempty"`
	CA             string   `json:"ca"`
	Proxy          string   `json:"proxy"`
	Mirror         string   `json:"mirror"`
}

// Account opens the project of a name on azure or gce, and makes it if need be. The Project disturbs and inspects it.
func (s *Sandbox) Account(site, name string) (Account, *standin.Project, error) {
	cloud, err := s.StandIn(site)
	if err != nil {
		return Account{}, nil, err
	}
	a, err := cloud.api.Account(name)
	if err != nil {
		return Account{}, nil, err
	}
	base := "http" + strings.TrimPrefix(s.secureURL, "https")
	account := Account{
		Name: name, Provider: site, Token: a.Secret, Tenant: a.Tenant, ClientID: a.ClientID, Project: a.Project, Regions: a.Regions,
		Endpoint: a.Endpoint, LoginEndpoint: a.LoginEndpoint, PricesEndpoint: a.PricesEndpoint, CA: s.CA(), Proxy: base, Mirror: base + MirrorPath,
	}
	if cloud.Site == standin.Azure {
		account.Subscription, account.Project = a.Project, ""
	}
	return account, cloud.Project(a.Project), nil
}

func (s *Sandbox) serveAccount(w http.ResponseWriter, r *http.Request) {
	if !projectName.MatchString(r.PathValue("name")) {
		http.Error(w, "a name has 6 to 20 lower-case letters, digits and hyphens, and starts with a letter", http.StatusBadRequest)
		return
	}
	account, _, err := s.Account(r.PathValue("cloud"), r.PathValue("name"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(account) // a client that has gone is not the sandbox's problem
}
