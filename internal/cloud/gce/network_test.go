package gce

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/sandbox/disturb"
	"github.com/k3yard/k3yard/internal/sandbox/gce/gcetest"
	"github.com/k3yard/k3yard/internal/sandbox/standin"
)

func (s *site) addRule(name, fields string) {
	s.console.Change(http.MethodPost, "global/firewalls", fmt.Sprintf(`{"name":%q,"network":"global/networks/%s",%s}`, name, prefix, fields))
}

func (s *site) ruleNames() (names []string) {
	for _, r := range s.estate.Resources("firewalls") {
		names = append(names, r.Name)
	}
	return names
}

func TestEveryKindOfRuleComesBackAsOrdered(t *testing.T) {
	s := newSite(t)
	firewall := s.prepare().Firewall
	rules := []cloud.Rule{
		{Name: "SSH", Protocol: "tcp", Port: "22", Sources: ranges("198.51.100.7/32", "2001:db8::/32")},
		{Name: "ICMP", Protocol: "icmp", Sources: everyone},
		{Name: ` rule="倉庫" \ `, Protocol: "gre", Sources: everyone},
		{Name: strings.Repeat("🚢", 100), Protocol: "esp", Sources: everyone[1:]},
		{Name: "Twice", Protocol: "udp", Port: "8000-8100", Sources: everyone[:1]},
		{Name: "Twice", Protocol: "udp", Port: "8000-8100", Sources: everyone[1:]},
		{Name: "Nobody", Protocol: "tcp", Port: "25"},
	}
	s.inject(standin.Faults{PageSize: 3})
	require.NoError(t, s.SetRules(t.Context(), firewall, rules))
	s.reopen()
	listed := s.afresh(cloud.Firewall, prefix)
	assert.ElementsMatch(t, rules, listed.Rules)
	assert.Empty(t, listed.OtherRules)

	before := len(s.estate.Calls())
	require.NoError(t, s.SetRules(t.Context(), firewall, rules))
	for _, call := range s.estate.Calls()[before:] {
		assert.Equal(t, http.MethodGet, call.Method)
	}
	require.NoError(t, s.SetRules(t.Context(), firewall, sshRules))
	assert.Len(t, s.ruleNames(), 2)
}

func TestARuleThatSomeoneChangedIsNotInForceAndIsSetBack(t *testing.T) {
	s := newSite(t)
	firewall := s.prepare().Firewall
	ssh := "global/firewalls/" + firewallOf(firewall).render(sshRules)[1].Name
	original := s.console.Get(ssh).Body
	mended := func(what string) {
		assert.NotEqual(t, sshRules, s.afresh(cloud.Firewall, prefix).Rules, what)
		require.NoError(t, s.SetRules(t.Context(), firewall, sshRules))
		assert.Equal(t, sshRules, s.afresh(cloud.Firewall, prefix).Rules, what)
		assert.Equal(t, original, s.console.Get(ssh).Body)
	}
	for old, changed := range map[string]string{
		`"disabled":false`: `"disabled":true`, `"192.0.2.0/24"`: `"0.0.0.0/0"`, `["22"]`: `["22","23"]`, `"priority":1000`: `"priority":2000`,
		`"targetTags":["` + prefix + `"]`: `"targetTags":[]`,
	} {
		s.console.Change(http.MethodPut, ssh, strings.Replace(original, old, changed, 1))
		mended(changed)
	}
	s.console.Change(http.MethodDelete, "global/firewalls/"+prefix+insideSuffix, "")
	mended("no rule between the nodes")
	assert.Contains(t, s.ruleNames(), prefix+insideSuffix)
}

func TestTheRulesOfOthersAreReportedAndKept(t *testing.T) {
	s := newSite(t)
	firewall := s.prepare().Firewall
	const tcp = `"allowed":[{"IPProtocol":"tcp","ports":["22","6443"]}]`
	s.addRule("a-copy", tcp+`,"sourceRanges":["203.0.113.9"],"targetTags":["`+prefix+`"],"description":"`+ownerMark(owner)+`"`)
	s.addRule("for-all", `"allowed":[{"IPProtocol":"all"}],"sourceRanges":["10.0.0.0/8"]`)
	s.addRule("for-others", tcp+`,"targetTags":["other"]`)
	s.addRule("off", tcp+`,"disabled":true`)
	s.addRule("shut", `"denied":[{"IPProtocol":"udp"}]`)

	one, inside := ranges("203.0.113.9/32"), ranges("10.0.0.0/8")
	listed := s.afresh(cloud.Firewall, prefix)
	assert.Equal(t, sshRules, listed.Rules)
	assert.Equal(t, []cloud.Rule{
		{Name: "a-copy", Protocol: "tcp", Port: "22", Sources: one}, {Name: "a-copy", Protocol: "tcp", Port: "6443", Sources: one},
		{Name: "for-all", Protocol: "tcp", Sources: inside}, {Name: "for-all", Protocol: "udp", Sources: inside}, {Name: "for-all", Protocol: "icmp", Sources: inside},
	}, listed.OtherRules)
	assert.Len(t, s.afresh(cloud.Firewall, "for-others").OtherRules, 2, "for a machine that is given that tag")

	require.NoError(t, s.Delete(t.Context(), firewall))
	assert.Equal(t, []string{"a-copy", "for-all", "for-others", "off", "shut"}, s.ruleNames())
	network, _ := s.Listing().Resources.Named(cloud.Network, prefix)
	assert.Contains(t, network.Users, firewall.Ref(), "a-copy is still in the network's way")
	left, _ := s.Listing().Resources.Find(firewall.Ref())
	assert.Equal(t, []string{"a-copy", ""}, []string{left.Name, left.Owner})
	exists, err := s.Exists(t.Context(), firewall)
	require.NoError(t, err)
	assert.False(t, exists)
	assert.Contains(t, s.afresh(cloud.Network, prefix).Users, s.afresh(cloud.Firewall, "for-others").Ref())
}

func TestAHalfMadeNetworkIsFinishedAndAStrangersIsLeft(t *testing.T) {
	s := newSite(t)
	s.inject(standin.Faults{Requests: []disturb.Request{{Effect: disturb.Refuse, Status: http.StatusBadRequest, Path: "/gce/compute/v1/projects/shop-test/regions/"}}})
	require.ErrorIs(t, s.createNetwork(), cloud.ErrRefused)
	assert.Len(t, s.Listing().Resources.OfKind(cloud.Network), 1)
	s.reopen()
	require.NoError(t, s.createNetwork())

	s.console.Change(http.MethodPost, gcetest.Instances, gcetest.Instance("stranger", prefix))
	stranger, network, subnetwork := s.afresh(cloud.Machine, "stranger"), s.afresh(cloud.Network, prefix), s.afresh(cloud.Subnetwork, prefix)
	assert.Equal(t, []cloud.Ref{stranger.Ref(), subnetwork.Ref()}, network.Users)
	assert.Equal(t, cloud.Resource{
		Kind: cloud.Subnetwork, ID: "europe-west1:" + prefix, Name: prefix, Owner: owner, State: cloud.Available, Location: "europe-west1",
		Range: ranges("10.0.0.0/16")[0], Addresses: 65532, Links: []cloud.Link{{NetworkID: network.ID}}, Users: []cloud.Ref{stranger.Ref()},
	}, subnetwork)

	for _, r := range []cloud.Resource{stranger, subnetwork, network} {
		require.NoError(t, s.Delete(t.Context(), r))
	}
	s.console.Network(prefix, "10.0.0.0/16")
	require.NoError(t, s.Delete(t.Context(), subnetwork))
	require.NoError(t, s.Delete(t.Context(), network))
	assert.Len(t, s.estate.Resources(), 2)
}

func TestAListingWithoutOneOfTheAccountsZonesIsNoListing(t *testing.T) {
	p := &Provider{regions: []string{"europe-west1"}}
	require.ErrorContains(t, p.checkReached([]string{"zones/europe-west1-c"}), "europe-west1-c")
	require.Error(t, p.checkReached([]string{"regions/europe-west1"}))
	require.NoError(t, p.checkReached([]string{"zones/europe-west10-a"}))
}

func TestANetworkIsListedWithItsMTU(t *testing.T) {
	s := newSite(t)
	s.console.Change(http.MethodPost, "global/networks", `{"name":"narrow","autoCreateSubnetworks":false,"mtu":1300}`)
	assert.Equal(t, 1300, s.afresh(cloud.Network, "narrow").MTU)
}

func TestAnOrderWhoseAnswerIsLostAndWhoseRepeatIsThrottledLeavesTheListingInDoubt(t *testing.T) {
	s := newSite(t)
	s.afresh(cloud.Network, "default")
	const networks = "/gce/compute/v1/projects/shop-test/global/networks"
	s.inject(standin.Faults{Requests: []disturb.Request{
		{Effect: disturb.LoseReply, Method: http.MethodPost, Path: networks},
		{Effect: disturb.Refuse, Status: http.StatusTooManyRequests, Method: http.MethodPost, Path: networks},
	}})
	require.Error(t, s.createNetwork())
	require.Len(t, s.estate.Resources("networks"), 1)
	assert.False(t, s.Listing().Known)
}
