// Package azure is the provider for Microsoft Azure.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	azcloud "github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/inventory"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/remote"
)

const (
	publicEndpoint = "https://management.azure.com"
	publicLogin    = "https://login.microsoftonline.com"
	publicPrices   = "https://prices.azure.com"
	usualCurrency  = "USD"
)

// Provider is one Azure subscription.
type Provider struct {
	*inventory.Inventory
	*cloud.Meter
	account   cloud.Account
	web       *http.Client
	api       clients
	catalogue catalogueCache
}

var _ cloud.Builder = (*Provider)(nil)

// clients are made one by one, since the SDK's factories would link every client of their modules.
type clients struct {
	plain      *arm.Client
	groups     *armresources.ResourceGroupsClient
	everything *armresources.Client
	networks   *armnetwork.VirtualNetworksClient
	firewalls  *armnetwork.SecurityGroupsClient
	addresses  *armnetwork.PublicIPAddressesClient
	interfaces *armnetwork.InterfacesClient
	machines   *armcompute.VirtualMachinesClient
	commands   *armcompute.VirtualMachineRunCommandsClient
	disks      *armcompute.DisksClient
	sizes      *armcompute.ResourceSKUsClient
}

// Connect opens a subscription with a service principal's secret. It makes no call yet.
func Connect(account cloud.Account, credentials cloud.Credentials) (cloud.Provider, error) {
	web, err := account.HTTPClient()
	if err != nil {
		return nil, err
	}
	account.Currency = cmp.Or(account.Currency, usualCurrency)
	endpoint := cmp.Or(account.Endpoint, publicEndpoint)
	options := azcore.ClientOptions{
		Cloud: azcloud.Configuration{
			ActiveDirectoryAuthorityHost: cmp.Or(account.LoginEndpoint, publicLogin),
			Services:                     map[azcloud.ServiceName]azcloud.ServiceConfiguration{azcloud.ResourceManager: {Endpoint: endpoint, Audience: endpoint}},
		},
		Transport: web,
		// The SDK would repeat orders blindly. The engine looks first, and then repeats.
		Retry:     policy.RetryOptions{MaxRetries: -1},
		Telemetry: policy.TelemetryOptions{ApplicationID: "k3yard"},
	}
	// Discovery would ask Microsoft's public endpoint about a login endpoint that the account has replaced.
	credential, err := azidentity.NewClientSecretCredential(account.Tenant, account.ClientID, credentials.Token,
		&azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: true})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", cloud.ErrCredentials, err)
	}
	options.PerCallPolicies = []policy.Policy{&throttle{}}
	p := &Provider{Meter: cloud.MeterClient(web, readAllowance), account: account, web: web}
	p.Inventory = inventory.New(p.source())
	if p.api, err = newClients(account.Subscription, credential, &arm.ClientOptions{ClientOptions: options}); err != nil {
		return nil, err
	}
	return p, nil
}

func newClients(subscription string, credential azcore.TokenCredential, options *arm.ClientOptions) (clients, error) {
	var c clients
	var errs [11]error
	c.plain, errs[0] = arm.NewClient("k3yard", "v1.0.0", credential, options)
	c.groups, errs[1] = armresources.NewResourceGroupsClient(subscription, credential, options)
	c.everything, errs[2] = armresources.NewClient(subscription, credential, options)
	c.networks, errs[3] = armnetwork.NewVirtualNetworksClient(subscription, credential, options)
	c.firewalls, errs[4] = armnetwork.NewSecurityGroupsClient(subscription, credential, options)
	c.addresses, errs[5] = armnetwork.NewPublicIPAddressesClient(subscription, credential, options)
	c.interfaces, errs[6] = armnetwork.NewInterfacesClient(subscription, credential, options)
	c.machines, errs[7] = armcompute.NewVirtualMachinesClient(subscription, credential, options)
	c.disks, errs[8] = armcompute.NewDisksClient(subscription, credential, options)
	c.sizes, errs[9] = armcompute.NewResourceSKUsClient(subscription, credential, options)
	c.commands, errs[10] = armcompute.NewVirtualMachineRunCommandsClient(subscription, credential, options)
	return c, errors.Join(errs[:]...)
}

// Close drops idle connections.
func (p *Provider) Close() { p.web.CloseIdleConnections() }

// Access takes the usual way, since every machine has booted from k3yard's user data.
func (p *Provider) Access(_ string, booted remote.Target) (remote.Target, error) { return booted, nil }

// Verify makes nothing. Azure checks a role before it looks at a request, so only a principal
// that may write gets as far as hearing that a region or a resource group does not exist.
func (p *Provider) Verify(ctx context.Context) error {
	regions, err := p.regions(ctx)
	if err != nil {
		return explain(err)
	}
	absent, region := "k3yard-write-check-"+cluster.RandomName(cluster.IDLength), &regions[0].Name
	_, err = p.api.groups.CreateOrUpdate(ctx, absent, armresources.ResourceGroup{Location: new("nowhere")}, nil)
	if err := mayWrite("resource groups", err); err != nil {
		return err
	}
	_, err = p.api.networks.BeginCreateOrUpdate(ctx, absent, absent, armnetwork.VirtualNetwork{Location: region}, nil)
	if err := mayWrite("networks", err); err != nil {
		return err
	}
	_, err = p.api.machines.BeginCreateOrUpdate(ctx, absent, absent, armcompute.VirtualMachine{Location: region}, nil)
	return mayWrite("virtual machines", err)
}

func mayWrite(what string, answer error) error {
	switch refusal, _ := refusalIn(answer); {
	case refusal.Code == codeUnauthorized:
		return fmt.Errorf("%w: it is read-only for %s, and needs the Contributor role on the subscription", cloud.ErrCredentials, what)
	case refusal.status == http.StatusBadRequest || refusal.status == http.StatusNotFound || refusal.Code == codeAgainstPolicy:
		return nil
	}
	return explain(answer)
}
