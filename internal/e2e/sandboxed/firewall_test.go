package sandboxed

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// inbound lists the firewall's rules as "protocol port sources".
func (w *world) inbound() (rules []string) {
	for _, rule := range must(w.console().Firewall.All(w.ctx))(w)[0].Rules {
		if rule.Port != nil {
			rules = append(rules, fmt.Sprintln(rule.Protocol, *rule.Port, rule.SourceIPs[0].String()))
		}
	}
	return rules
}

func TestNodePortsAreClosedUntilTheSpecOpensThemAndK3yardStaysIn(t *testing.T) {
	w := start(t)
	const base = oneServer + noCloudToken + "kubernetes: {settings: {service-node-port-range: 20000-20100}}\n"
	closed := []string{"tcp 22 0.0.0.0/0\n", "tcp 6443 0.0.0.0/0\n"}
	w.create(base)
	assert.ElementsMatch(t, closed, w.inbound())

	w.create(base + "network: {allow: {nodePorts: [192.0.2.0/24]}, rules: [{port: 443, from: [0.0.0.0/0], description: Web}]}")
	assert.ElementsMatch(t, append([]string{"tcp 20000-20100 192.0.2.0/24\n", "udp 20000-20100 192.0.2.0/24\n", "tcp 443 0.0.0.0/0\n"}, closed...), w.inbound())

	w.await("a list without k3yard to be refused", func(cluster) bool {
		_, err := w.k3yard.PreviewCluster(w.ctx, shop, string(w.spec(shop, base+"network: {allow: {ssh: [198.51.100.7]}}")))
		return err != nil && strings.Contains(err.Error(), "k3yard reaches the nodes from 127.0.0.1")
	})
	w.create(base)
	assert.ElementsMatch(t, closed, w.inbound())
}
