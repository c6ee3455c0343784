// Package hetzner is the provider for Hetzner Cloud.
package hetzner

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/inventory"
	"github.com/k3yard/k3yard/internal/remote"
)

// Provider is one Hetzner project.
type Provider struct {
	*inventory.Inventory
	*cloud.Meter
	api       *hcloud.Client
	transport http.RoundTripper
	catalogue catalogueCache
}

var _ interface {
	cloud.Builder
	cloud.Router
	cloud.KeyKeeper
	cloud.Placer
	cloud.Fronter
} = (*Provider)(nil)

// Connect opens a project. It makes no call yet.
func Connect(account cloud.Account, credentials cloud.Credentials) (cloud.Provider, error) {
	client, err := account.HTTPClient()
	if err != nil {
		return nil, err
	}
	p := &Provider{transport: client.Transport}
	p.Inventory = inventory.New(p.source())
	p.Meter = cloud.MeterClient(client, readAllowance)
	client.Transport = newBudget(client.Transport)
	options := []hcloud.ClientOption{
		hcloud.WithToken(credentials.Token),
		hcloud.WithApplication("k3yard", ""),
		hcloud.WithHTTPClient(client),
		// The SDK would repeat orders blindly. The engine looks first, and then repeats.
		hcloud.WithRetryOpts(hcloud.RetryOpts{MaxRetries: 0}),
	}
	if account.Endpoint != "" {
		options = append(options, hcloud.WithEndpoint(account.Endpoint))
	}
	p.api = hcloud.NewClient(options...)
	return p, nil
}

// Close drops idle connections.
func (p *Provider) Close() { (&http.Client{Transport: p.transport}).CloseIdleConnections() }

// Verify tells a read-only token from a full one without making anything: only
// a token that may write gets as far as having its input refused.
func (p *Provider) Verify(ctx context.Context) error {
	if _, _, err := p.api.Location.List(ctx, hcloud.LocationListOpts{}); err != nil {
		return explain(err)
	}
	_, _, err := p.api.SSHKey.Create(ctx, hcloud.SSHKeyCreateOpts{Name: "k3yard-write-check", PublicKey: "not a key"})
	if hcloud.IsError(err, hcloud.ErrorCodeInvalidInput) {
		return nil
	}
	if err = explain(err); errors.Is(err, cloud.ErrCredentials) {
		return fmt.Errorf("%w: it is read-only", cloud.ErrCredentials)
	}
	return err
}

func formatID(id int64) string { return strconv.FormatInt(id, 10) }

// numericID undoes formatID.
func numericID(r cloud.Resource) int64 {
	id, _ := strconv.ParseInt(r.ID, 10, 64)
	return id
}

// Access takes the usual way, since every machine has booted from k3yard's user data.
func (p *Provider) Access(_ string, booted remote.Target) (remote.Target, error) { return booted, nil }
