package plan_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

func TestAnEditMayNotLockK3yardOutButMayLetItBackIn(t *testing.T) {
	w := ready(t, "network: {allow: {ssh: [198.51.100.0/24]}}")
	w.Nodes[0].Checkup.SeenFrom = netip.MustParseAddr("198.51.100.7")
	narrower, elsewhere := clustertest.Spec(t, "network: {allow: {ssh: [198.51.100.7]}}"), clustertest.Spec(t, "network: {allow: {ssh: [203.0.113.9]}}")
	assert.Empty(t, plan.CheckEdit(w.Cluster, &narrower))
	require.ErrorContains(t, plan.CheckEdit(w.Cluster, &elsewhere).Err(), "network.allow.ssh: k3yard reaches the nodes from 198.51.100.7")

	w.fail(w.Nodes[0].Name)
	w.pass()
	assert.Empty(t, plan.CheckEdit(w.Cluster, &elsewhere))
}

func TestARuleByHandThatWidensARestrictedListIsAWarning(t *testing.T) {
	w := ready(t, "network: {allow: {api: [192.0.2.0/24]}}")
	for _, c := range []struct {
		protocol, port, source string
		warned                 bool
	}{
		{"tcp", "6000-7000", "192.0.0.0/16", true},
		{"tcp", "any", "::/0", true},
		{"tcp", "6443", "192.0.2.128/25", false},
		{"udp", "6443", "0.0.0.0/0", false},
		{"tcp", "22", "0.0.0.0/0", false},
	} {
		w.find(cloud.Firewall, "").OtherRules = []cloud.Rule{{Protocol: c.protocol, Port: c.port, Sources: []netip.Prefix{netip.MustParsePrefix(c.source)}}}
		w.pass()
		assert.Equal(t, c.warned, len(w.warnings(cluster.AboutAccess)) == 1, "%+v", c)
	}
}

func TestTheWarningNamesTheWidestSourceThatARuleByHandLetsIn(t *testing.T) {
	w := ready(t, "network: {allow: {ssh: [192.0.2.0/24]}}")
	// As in the network that a Google Cloud project begins with.
	w.find(cloud.Firewall, "").OtherRules = []cloud.Rule{
		{Protocol: "tcp", Port: "0-65535", Sources: []netip.Prefix{netip.MustParsePrefix("10.128.0.0/9")}},
		{Protocol: "tcp", Port: "22", Sources: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("203.0.113.9/32")}},
	}
	w.pass()
	assert.Contains(t, fmt.Sprint(w.warnings(cluster.AboutAccess)), "lets in 0.0.0.0/0.")
}
