package cloud

import (
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/remote"
)

// Account is a cloud project that clusters are built in. Its credentials are kept apart.
type Account struct {
	Name     string               `json:"name"`
	Provider cluster.ProviderName `json:"provider"`
	// Endpoint replaces the base URL of the provider's API.
	Endpoint string `json:"endpoint,omitempty"`
	// Tenant, Subscription and ClientID name an Azure service principal and where it builds.
	Tenant       string `json:"tenant,omitempty"`
	Subscription string `json:"subscription,omitempty"`
	ClientID     string `json:"clientID,omitempty"`
	// Project is the one on Google Cloud to build in.
	Project string `json:"project,omitempty"`
	// Regions are those whose sizes are read, where a provider has too many to read them all.
	Regions []string `json:"regions,omitempty"`
	// Currency is the one to ask Azure's price list for.
	Currency string `json:"currency,omitempty"`
	// LoginEndpoint and PricesEndpoint replace the base URLs at which tokens and prices are had, where those are apart from the API.
	LoginEndpoint  string `json:"loginEndpoint,omitempty"`
	PricesEndpoint string `json:"pricesEndpoint,omitempty"`
	// CA holds PEM certificates that k3yard also trusts for the endpoint, proxy and mirror.
	CA string `json:"ca,omitempty"`
	// Proxy is an HTTP CONNECT proxy through which the machines are reached.
	Proxy string `json:"proxy,omitempty"`
	// Mirror is the base URL for release channels, the installer and binaries.
	Mirror string `json:"mirror,omitempty"`
	// Upload has k3yard fetch each release and send it to machines that it installs over SSH.
	Upload bool `json:"upload,omitempty"`
	// Teams may build in it. AllTeams stands for every team, present and future.
	Teams    []string `json:"teams,omitempty"`
	AllTeams bool     `json:"allTeams,omitempty"`
	// CreatorsAdminister makes a cluster's creator cluster-admin even where the cluster holds the token.
	CreatorsAdminister bool `json:"creatorsAdminister,omitempty"`
	// Simulated only labels the account for people. Nothing acts on it.
	Simulated bool      `json:"simulated,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	// TokenReplacedAt is zero while it has its first token.
	TokenReplacedAt time.Time `json:"tokenReplacedAt,omitzero"`
}

// GrantedTo reports whether a team may build in the account.
func (a *Account) GrantedTo(team string) bool { return a.AllTeams || slices.Contains(a.Teams, team) }

// Credentials open an account.
type Credentials struct {
	// Token is Hetzner's API token, an Azure service principal's secret, or the text of a Google service account's key file.
	Token string `json:"token"`
}

// RequestTimeout bounds each call to a cloud's API or a mirror.
const RequestTimeout = 30 * time.Second

// TLSConfig trusts the system's authorities and the account's own.
func (a *Account) TLSConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if a.CA == "" {
		return config, nil
	}
	roots, found := pki.SystemRootsWith([]byte(a.CA))
	if !found {
		return nil, errors.New("it holds no PEM certificate")
	}
	config.RootCAs = roots
	return config, nil
}

// HTTPClient returns a client for the account's endpoint or mirror.
func (a *Account) HTTPClient() (*http.Client, error) {
	config, err := a.TLSConfig()
	if err != nil {
		return nil, err
	}
	return &http.Client{Timeout: RequestTimeout, Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     config,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     time.Minute,
	}}, nil
}

// Route is the way to the account's machines.
func (a *Account) Route() (route remote.Route, err error) {
	if route.TLS, err = a.TLSConfig(); err != nil || a.Proxy == "" {
		return route, err
	}
	if route.Proxy, err = url.Parse(a.Proxy); err != nil {
		return route, errors.New("the account's proxy is not a URL")
	}
	return route, nil
}
