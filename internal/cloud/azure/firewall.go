package azure

import (
	"context"
	"net/http"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/k3yard/k3yard/internal/cloud"
)

// CreateFirewall implements cloud.Builder. A security group's own default rules let in all from the network.
func (p *Provider) CreateFirewall(ctx context.Context, order cloud.FirewallOrder) error {
	rules, err := toRules(order.Rules, nil)
	if err != nil {
		return err
	}
	at := place{placeOf(order.Network).group, order.Name}
	group := armnetwork.SecurityGroup{
		Location: &order.Network.Location, Tags: ownerTags(order.Order), Properties: &armnetwork.SecurityGroupPropertiesFormat{SecurityRules: rules},
	}
	return p.ensure(ctx, cloud.Firewall, at, order.Owner, func(ctx context.Context) (operation, error) {
		return begun(p.api.firewalls.BeginCreateOrUpdate(ctx, at.group, at.name, group, nil))
	})
}

// SetRules implements cloud.Builder.
func (p *Provider) SetRules(ctx context.Context, firewall cloud.Resource, rules []cloud.Rule) error {
	at := placeOf(firewall)
	current, err := p.api.firewalls.Get(ctx, at.group, at.name, nil)
	if absent(err) {
		return p.Gone(firewall)
	}
	if err != nil {
		return explain(err)
	}
	others := slices.DeleteFunc(value(current.Properties).SecurityRules, isOwnRule)
	own, err := toRules(rules, others)
	if err != nil {
		return err
	}
	group := armnetwork.SecurityGroup{
		Location: current.Location, Tags: current.Tags, Properties: &armnetwork.SecurityGroupPropertiesFormat{SecurityRules: append(own, others...)},
	}
	return p.change(ctx, firewall, func(ctx context.Context) (operation, error) {
		return begun(p.api.firewalls.BeginCreateOrUpdate(ifUnchanged(ctx, current.Etag), at.group, at.name, group, nil))
	})
}

// ApplyFirewall implements cloud.Builder. An interface has one security group, so this takes the place of any other.
func (p *Provider) ApplyFirewall(ctx context.Context, firewall, machine cloud.Resource) error {
	vm, err := p.readMachine(ctx, placeOf(machine))
	if absent(err) {
		return p.Gone(machine)
	}
	if err != nil {
		return explain(err)
	}
	at := placeOf(cloud.Resource{ID: primaryInterface(vm).ID})
	nic, err := p.api.interfaces.Get(ctx, at.group, at.name, nil)
	if err != nil {
		return explain(err)
	}
	properties := value(nic.Properties)
	properties.NetworkSecurityGroup = &armnetwork.SecurityGroup{ID: p.path(cloud.Firewall, placeOf(firewall))}
	nic.Properties = &properties
	return p.change(ctx, machine, func(ctx context.Context) (operation, error) {
		return begun(p.api.interfaces.BeginCreateOrUpdate(ifUnchanged(ctx, nic.Etag), at.group, at.name, nic.Interface, nil))
	})
}

// change carries a request out, and lists the resource as that has left it.
func (p *Provider) change(ctx context.Context, r cloud.Resource, send sender) error {
	if err := carryOut(ctx, send); err != nil {
		return p.Failed(r.Kind, explain(err))
	}
	if _, err := p.Exists(ctx, r); err != nil {
		p.Doubt(r.Kind)
		return err
	}
	return nil
}

// ifUnchanged has a request that replaces a whole resource fail, if someone has changed that since it was read.
func ifUnchanged(ctx context.Context, etag *string) context.Context {
	if etag == nil {
		return ctx
	}
	return policy.WithHTTPHeader(ctx, http.Header{"If-Match": {*etag}})
}
