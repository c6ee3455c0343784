// Package gce is the provider for Google Compute Engine.
package gce

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/option"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/inventory"
	"github.com/k3yard/k3yard/internal/remote"
)

// Google's own base URLs, which an account can replace.
const (
	defaultEndpoint      = "https://compute.googleapis.com/compute/v1"
	defaultLoginEndpoint = "https://oauth2.googleapis.com"
)

// Provider is one Google Cloud project.
type Provider struct {
	*inventory.Inventory
	*cloud.Meter
	api       *compute.Service
	client    *http.Client
	project   string
	regions   []string
	catalogue catalogueCache
	// making holds an unfinished for each resource whose order is being waited for.
	making sync.Map
}

var _ cloud.Builder = (*Provider)(nil)

// Connect opens a project. It makes no call yet, and looks for no credentials but those given.
func Connect(account cloud.Account, credentials cloud.Credentials) (cloud.Provider, error) {
	key, err := ReadKey(credentials.Token)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", cloud.ErrCredentials, err)
	}
	p := &Provider{project: cmp.Or(account.Project, key.Project), regions: account.Regions}
	if p.project == "" {
		return nil, fmt.Errorf("%w: neither the account nor its key names a project", cloud.ErrRefused)
	}
	if len(p.regions) == 0 {
		return nil, fmt.Errorf("%w: the account names no region", cloud.ErrRefused)
	}
	if p.client, err = account.HTTPClient(); err != nil {
		return nil, err
	}
	p.Meter = cloud.MeterClient(p.client, readAllowance)
	tokenURL := strings.TrimSuffix(cmp.Or(account.LoginEndpoint, defaultLoginEndpoint), "/") + "/token"
	p.api, err = compute.NewService(context.Background(),
		option.WithHTTPClient(signedIn(p.client, key, tokenURL)),
		option.WithEndpoint(strings.TrimSuffix(cmp.Or(account.Endpoint, defaultEndpoint), "/")+"/"),
		// Otherwise a variable of the environment could have the SDK log tokens and user data.
		option.WithLogger(slog.New(slog.DiscardHandler)),
	)
	if err != nil {
		return nil, err
	}
	p.api.UserAgent = "k3yard"
	p.Inventory = inventory.New(p.source())
	return p, nil
}

// Close drops idle connections.
func (p *Provider) Close() { p.client.CloseIdleConnections() }

// Access takes the usual way, since every machine has booted from k3yard's user data.
func (p *Provider) Access(_ string, booted remote.Target) (remote.Target, error) { return booted, nil }
