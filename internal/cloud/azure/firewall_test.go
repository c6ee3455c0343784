package azure

import (
	"context"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
)

// editRules changes the security group as a person would.
func (r *rig) editRules(edit func(*armnetwork.SecurityGroupPropertiesFormat)) error {
	group, err := r.api.firewalls.Get(r.ctx, shop.Name, shop.Name, nil)
	if err != nil {
		return err
	}
	edit(group.Properties)
	return carryOut(r.ctx, func(ctx context.Context) (operation, error) {
		return begun(r.api.firewalls.BeginCreateOrUpdate(ctx, shop.Name, shop.Name, group.SecurityGroup, nil))
	})
}

func addOpening(group *armnetwork.SecurityGroupPropertiesFormat) {
	group.SecurityRules = append(group.SecurityRules, &armnetwork.SecurityRule{Name: new("office"), Properties: &armnetwork.SecurityRulePropertiesFormat{
		Priority: new(int32(firstPriority + 2)), Protocol: new(armnetwork.SecurityRuleProtocolAsterisk), Access: new(armnetwork.SecurityRuleAccessAllow),
		Direction: new(armnetwork.SecurityRuleDirectionInbound), SourceAddressPrefix: new("192.0.2.7"), SourcePortRange: new("*"),
		DestinationAddressPrefix: new("*"), DestinationPortRange: new("22"),
	}})
}

func TestRulesComeBackAsTheyWereOrderedBesideThoseOfOthers(t *testing.T) {
	r := newRig(t)
	firewall := r.base(shop).Firewall
	require.NoError(t, r.editRules(addOpening))
	rules := []cloud.Rule{
		{Name: "SSH", Protocol: "tcp", Port: "22", Sources: ranges("10.0.0.0/8", "192.0.2.7/32", "10.1.0.0/16", "2001:db8::/32")},
		{Name: "ICMP", Protocol: "icmp", Sources: ranges("0.0.0.0/0", "::/0")},
		{Name: `Büro "A" <b>`, Protocol: "udp", Port: "8000-8100", Sources: ranges("::/0")},
		{Name: "Twice", Protocol: "esp", Sources: ranges("192.0.2.0/24")},
		{Name: "Twice", Protocol: "esp", Sources: ranges("192.0.2.0/24")},
	}
	require.NoError(t, r.SetRules(r.ctx, firewall, rules))
	listed := r.named(cloud.Firewall, shop.Name)
	assert.Equal(t, rules, listed.Rules)
	assert.Equal(t, []cloud.Rule{
		{Name: "office", Protocol: "tcp", Port: "22", Sources: ranges("192.0.2.7/32")}, {Name: "office", Protocol: "udp", Port: "22", Sources: ranges("192.0.2.7/32")},
	}, listed.OtherRules)

	require.ErrorIs(t, r.SetRules(r.ctx, firewall, []cloud.Rule{{Protocol: "gre", Sources: ranges("0.0.0.0/0")}}), cloud.ErrRefused)
}

func TestARuleThatWasTurnedIntoADenialIsNotInForce(t *testing.T) {
	r := newRig(t)
	firewall := r.base(shop).Firewall
	assert.Equal(t, []cloud.Rule{sshRule}, firewall.Rules)
	require.NoError(t, r.editRules(func(group *armnetwork.SecurityGroupPropertiesFormat) {
		group.SecurityRules[0].Properties.Access = new(armnetwork.SecurityRuleAccessDeny)
	}))
	assert.NotContains(t, r.recount().OfKind(cloud.Firewall)[0].Rules, sshRule)
}

func TestARuleThatIsAddedDuringAChangeIsNotLost(t *testing.T) {
	r := newRig(t)
	firewall := r.base(shop).Firewall
	r.project.SetHooks(disturb.Hooks{Before: func(disturb.Call) {
		r.project.SetHooks(disturb.Hooks{})
		assert.NoError(t, r.editRules(addOpening))
	}})
	require.ErrorContains(t, r.SetRules(r.ctx, firewall, nil), "PreconditionFailed")
	require.NoError(t, r.SetRules(r.ctx, firewall, nil))
	assert.Len(t, r.named(cloud.Firewall, shop.Name).OtherRules, 2)
}

func TestAFirewallThatWasTakenOffIsPutBack(t *testing.T) {
	r := newRig(t)
	order := r.base(shop)
	machine := r.order(order)
	nic, err := r.api.interfaces.Get(r.ctx, shop.Name, order.Name+interfaceSuffix, nil)
	require.NoError(t, err)
	nic.Properties.NetworkSecurityGroup = nil
	require.NoError(t, carryOut(r.ctx, func(ctx context.Context) (operation, error) {
		return begun(r.api.interfaces.BeginCreateOrUpdate(ctx, shop.Name, *nic.Name, nic.Interface, nil))
	}))
	assert.Empty(t, r.recount().OfKind(cloud.Machine)[0].FirewallIDs)

	require.NoError(t, r.ApplyFirewall(r.ctx, order.Firewall, machine))
	assert.Equal(t, machine, r.named(cloud.Machine, order.Name))
	require.NoError(t, r.Delete(r.ctx, machine))
	r.until(func() bool { return len(r.parts()) == 0 })
}
