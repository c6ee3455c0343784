package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func TestEachFaultOfAFirewallRuleIsReportedAtItsField(t *testing.T) {
	rule := func(keys string) string { return "network: {rules: [{from: 192.0.2.1, " + keys + "}]}" }
	hundred := list("10.0.0.%d", 100)
	for _, r := range []refusal{
		{rule("protocol: sctp"), "network.rules[0].protocol", "Use tcp, udp"},
		{rule("protocol: icmp"), "network.rules[0].protocol", "always let in"},
		{rule("protocol: gre, port: 1"), "network.rules[0].port", "no ports"},
		{"provider: azure\n" + rule("protocol: gre"), "network.rules[0].protocol", "do not carry GRE"},
		{rule("protocol: tcp"), "network.rules[0].port", "Give a port"},
		{rule("port: 90-80"), "network.rules[0].port", "Give a port"},
		{rule("port: 65536"), "network.rules[0].port", "Give a port"},
		{rule("protocol: tcp, port: 53/udp"), "network.rules[0].port", "Give a port"},
		{rule("port: 1-1024"), "network.rules[0].port", "network.allow.ssh"},
		{rule("port: 6443"), "network.rules[0].port", "network.allow.api"},
		{rule("port: 8000-9000/udp"), "network.rules[0].port", "UDP port 8472"},
		{rule(`port: 80, description: "a\nb"`), "network.rules[0].description", "one line"},
		{"network: {rules: [{port: 80}]}", "network.rules[0].from", "List who may connect"},
		{"network: {rules: [{port: 80, from: 10.0.0.1/8}]}", "network.rules[0].from[0]", "Try 10.0.0.0/8"},
		{"network: {rules: [{port: 80, from: '::/0'}, {port: 80-80, from: '::1'}]}", "network.rules[1]", "same protocol and port"},
		{"network: {rules: " + list("{port: 40%d, from: '::/0'}", 41) + "}", "network.rules", "the most is 40"},
		{"network: {rules: " + list("{port: 40%d, from: "+hundred+"}", 5) + "}", "network.rules", "504 ranges"},
		{"network: {allow: {nodePorts: '::/0'}}\nkubernetes: {settings: {service-node-port-range: 80-32767}}", "network.allow.nodePorts", "TCP port 6443"},
		{"provider: hosts\n" + rule("port: 80"), "network.rules", "makes no firewall"},
	} {
		t.Run(r.location+" "+r.words, func(t *testing.T) {
			_, problems := check(t, named(r.keys))
			r.assertOnly(t, problems)
		})
	}
}

func TestAFirewallRuleReadsTheSameHoweverItIsWritten(t *testing.T) {
	want := []cluster.FirewallRule{{Protocol: "udp", Port: "5000-5100", From: []string{"192.0.2.1/32", "::/0"}}}
	for _, keys := range []string{"protocol: UDP, port: 5000 - 5100", "port: '5000:5100/UDP'"} {
		assert.Equal(t, want, clustertest.Spec(t, "network: {rules: [{"+keys+", from: '192.0.2.1, ::/0'}]}").Network.Rules)
	}
}
