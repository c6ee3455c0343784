package contract

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func TestAMachineIsAsOrderedAndGoesWithAllItsParts(t *testing.T) {
	onEveryProvider(t, func(s *site) {
		order := s.prepare()
		bare := s.held()
		m := s.create(order)
		if !s.can.Inventory {
			assert.Equal(s, order.Choice, m.Choice())
			assert.True(s, m.PublicIP.IsValid())
			assert.True(s, subnet.Contains(m.Link(order.Network.ID).IP), "its links are %v", m.Links)
			assert.Contains(s, m.FirewallIDs, order.Firewall.ID)
			assert.Equal(s, order.DiskGB, m.SizeGB)
			s.boot(m.Name, "")
		}
		s.Provider = s.open()
		s.recount()
		again := s.available(cloud.Machine, m.Name)
		assert.Equal(s, []string{m.ID, m.PublicIP.String()}, []string{again.ID, again.PublicIP.String()}, "after a restart")

		built := s.recount().Where(owned)
		s.assertExist(built, true)
		s.remove(func(r cloud.Resource) bool { return r.Kind == cloud.Machine })
		s.removeParts(m.Name)
		assert.Equal(s, bare, s.held())

		s.deletingLeavesNothing()
		s.assertExist(built, false)
		for _, r := range built {
			require.NoError(s, s.Delete(s.ctx, r), "deleting the %s %s again", r.Kind, r.Name)
		}
		assert.Empty(s, s.recount().Where(owned))
	})
}

func (s *site) assertExist(resources cloud.Resources, want bool) {
	s.Helper()
	require.NotEmpty(s, resources)
	for _, r := range resources {
		exists, err := s.Exists(s.ctx, r)
		require.NoError(s, err)
		assert.Equal(s, want, exists, "the %s %s", r.Kind, r.Name)
	}
}

// removeParts deletes what was made for a machine that does not exist, as the planner does.
func (s *site) removeParts(machine string) {
	s.Helper()
	for _, kind := range deletionOrder {
		s.remove(func(r cloud.Resource) bool { return r.Kind == kind && r.PartOf == machine && len(r.Users) == 0 })
	}
}

func TestOrderingAgainMakesNothingTwice(t *testing.T) {
	onEveryProvider(t, func(s *site) {
		first := s.create(s.prepare())
		built := s.held()
		s.Provider = s.open()
		assert.Equal(s, first.ID, s.create(s.prepare()).ID)
		assert.Equal(s, built, s.held())
	})
}

func TestAStrangersNameIsNeitherAdoptedNorChanged(t *testing.T) {
	onEveryProvider(t, func(s *site) {
		order := s.prepare()
		s.create(order)
		built, listed := s.held(), s.recount().Where(owned)

		order.Owner = stranger
		_, err := s.CreateMachine(s.ctx, order)
		if s.can.Inventory {
			require.ErrorIs(s, err, cloud.ErrSoldOut)
		} else {
			require.ErrorIs(s, err, cloud.ErrNameTaken, "the machine")
			builder := s.Provider.(cloud.Builder)
			require.ErrorIs(s, builder.CreateNetwork(s.ctx, s.networkOrder(stranger)), cloud.ErrNameTaken, "the network")
			require.ErrorIs(s, builder.CreateFirewall(s.ctx, s.firewallOrder(stranger, order.Network)), cloud.ErrNameTaken, "the firewall")
		}
		assert.Equal(s, built, s.held())
		assert.Len(s, s.recount().Where(owned), len(listed))
	})
}

func TestASoldOutTypeGivesWayToAnother(t *testing.T) {
	onClouds(t, func(s *site, g cloudGround) {
		order, choices := s.prepare(), s.choices()
		g.inject(s.T, standin.Faults{SoldOut: []standin.SoldOut{{Location: order.Location}}})
		_, err := s.CreateMachine(s.ctx, order)
		require.ErrorIs(s, err, cloud.ErrSoldOut)

		for _, choice := range choices {
			if choice.Location != choices[0].Location {
				order.Choice = choice
				break
			}
		}
		assert.Equal(s, order.Choice, s.create(order).Choice())
		s.boot(order.Name, "")
		s.deletingLeavesNothing()
	})
}

func TestALimitIsReportedAndWhatTheOrderLeftCanBeDeleted(t *testing.T) {
	onClouds(t, func(s *site, g cloudGround) {
		order := s.prepare()
		g.inject(s.T, standin.Faults{MostMachines: new(1)})
		s.create(order)
		built := s.held()
		_, err := s.CreateMachine(s.ctx, numbered(order, 1))
		require.ErrorIs(s, err, cloud.ErrLimit)

		s.persistent = true
		s.removeParts(machineName(1))
		assert.Equal(s, built, s.held())
		g.Clear()
		s.create(numbered(order, 1))
		s.deletingLeavesNothing()
	})
}

func TestAResetBootsAMachineAgainOrIsLeftToAPerson(t *testing.T) {
	onEveryProvider(t, func(s *site) {
		m := s.create(s.prepare())
		if s.can.Inventory {
			var stuck *cloud.StuckError
			require.ErrorAs(s, s.Reset(s.ctx, m), &stuck)
			return
		}
		first := s.boot(m.Name, "")
		require.NoError(s, s.Reset(s.ctx, m))
		s.boot(m.Name, first)
		assert.Equal(s, m.PublicIP, s.available(cloud.Machine, m.Name).PublicIP)
	})
}

func TestRulesComeBackAsOrderedAndAreInForce(t *testing.T) {
	onClouds(t, func(s *site, g cloudGround) {
		order := s.prepare()
		m := s.create(order)
		admits := func(source string) error {
			conn, err := g.Dial(s.ctx, netip.MustParseAddr(source), netip.AddrPortFrom(m.PublicIP, 22))
			if err == nil {
				err = conn.Close()
			}
			return err
		}
		s.assertRules(openRules)
		s.until(func() error { return admits("203.0.113.9") })

		office := []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("2001:db8:1::/48"), netip.MustParsePrefix("198.51.100.7/32")}
		narrow := []cloud.Rule{
			{Name: "SSH", Protocol: "tcp", Port: "22", Sources: office},
			{Name: "Node ports", Protocol: "tcp", Port: "30000-32767", Sources: office},
			{Name: "Node ports", Protocol: "udp", Port: "30000-32767", Sources: office},
			{Name: `Zoë's "game", v2`, Protocol: "udp", Port: "27015", Sources: office[1:2]},
		}
		require.NoError(s, s.Provider.(cloud.Builder).SetRules(s.ctx, s.available(cloud.Firewall, prefix), narrow))
		s.assertRules(narrow)
		require.NoError(s, admits("192.0.2.200"))
		require.ErrorContains(s, admits("203.0.113.9"), "firewall")

		require.NoError(s, s.Provider.(cloud.Builder).SetRules(s.ctx, s.available(cloud.Firewall, prefix), openRules))
		s.assertRules(openRules)
		require.NoError(s, admits("203.0.113.9"))
		s.deletingLeavesNothing()
	})
}

// assertRules looks at the listing as a call has left it, and as a restart finds it.
func (s *site) assertRules(want []cloud.Rule) {
	s.Helper()
	assert.ElementsMatch(s, described(want), described(s.available(cloud.Firewall, prefix).Rules))
	s.Provider = s.open()
	s.recount()
	firewall := s.available(cloud.Firewall, prefix)
	assert.ElementsMatch(s, described(want), described(firewall.Rules))
	assert.Empty(s, firewall.OtherRules)
}

func described(rules []cloud.Rule) (lines []string) {
	for _, rule := range rules {
		lines = append(lines, fmt.Sprint(rule.Name, ": ", rule.Protocol, " ", rule.Port, " ", slices.SortedFunc(slices.Values(rule.Sources), netip.Prefix.Compare)))
	}
	return lines
}
