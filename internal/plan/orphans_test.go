package plan_test

import (
	"net/netip"
	"testing"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/plan"
)

func TestARelabelledMachineOfAKnownClusterIsNoOrphan(t *testing.T) {
	known := &cluster.Cluster{ID: "known", Nodes: []cluster.Node{{MachineID: "1"}}}
	relabelled, stray := cloud.Resource{Kind: cloud.Machine, ID: "1", Owner: "typo"}, cloud.Resource{Kind: cloud.Volume, ID: "1", Owner: "typo"}
	assert.Equal(t, cloud.Resources{stray}, plan.Orphans(cloud.Listing{Resources: cloud.Resources{relabelled, stray}}, []*cluster.Cluster{known}))
}

func TestAListPriceIncludesTheAddressesThatAreBilled(t *testing.T) {
	monthly := func(amount int64) cluster.Price { return cluster.Price{Monthly: decimal.NewFromInt(amount)} }
	catalogue := &cluster.Catalogue{VolumeGBMonth: decimal.NewFromInt(2), Locations: []cluster.Location{{Name: "fsn1", IPv4: monthly(1)}}}
	v4, v6 := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::")
	for want, r := range map[string]cloud.Resource{
		"5":  {Kind: cloud.Machine, PublicIP: v4, Price: monthly(4)},
		"6":  {Kind: cloud.Balancer, PublicIP: v4, Price: monthly(6)},
		"1":  {Kind: cloud.Address, PublicIP: v4},
		"0":  {Kind: cloud.Address, PublicIP: v6},
		"20": {Kind: cloud.Volume, SizeGB: 10},
	} {
		r.Location = "fsn1"
		assert.Equal(t, want, plan.ListPrice(r, catalogue).Monthly.String(), r.Kind)
	}
}
