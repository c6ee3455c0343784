//go:build linux

package lab

import (
	"fmt"
	"strings"

	"github.com/k3yard/k3yard/internal/sandbox/hetzner"
)

// Declaring the table first lets the same transaction delete it even the first time.
const rulesetFormat = `table ip cloud
delete table ip cloud
table ip cloud {
	chain inbound {
		type filter hook postrouting priority filter
		ct state established,related accept
%s	}
	chain outbound {
		type filter hook prerouting priority filter
		ct state established,related accept
%s	}
}
`

// setFirewalls filters on the public router, where a machine cannot change the rules.
func (n *network) setFirewalls(servers []hetzner.ServerFilter) error {
	var inbound, outbound strings.Builder
	for _, server := range servers {
		if !server.Active {
			continue
		}
		to, from := fmt.Sprintf("oifname %q", portOf(server.ID)), fmt.Sprintf("iifname %q", portOf(server.ID))
		fmt.Fprintf(&inbound, "%s%s drop\n", accepting(server.Rules, hetzner.Inbound, to+" ip saddr"), to)
		if allowed := accepting(server.Rules, hetzner.Outbound, from+" ip daddr"); allowed != "" {
			fmt.Fprintf(&outbound, "%s%s drop\n", allowed, from)
		}
	}
	_, err := run(fmt.Sprintf(rulesetFormat, &inbound, &outbound), append(n.internet.prefix(), "nft", "-f", "-")...)
	return err
}

const offlineFormat = `table ip offline {
	chain input {
		type filter hook input priority filter
		iifname %q ct state new drop
	}
}
`

// keepFromServices lets a machine answer serviceIP, but not call it.
func (n *network) keepFromServices(machineID int64) error {
	_, err := run(fmt.Sprintf(offlineFormat, portOf(machineID)), append(n.internet.prefix(), "nft", "-f", "-")...)
	return err
}

// accepting is empty only if no rule faces that way.
func accepting(rules []hetzner.Rule, direction hetzner.Direction, match string) string {
	var lines strings.Builder
	for _, rule := range rules {
		if rule.Direction != direction {
			continue
		}
		traffic := "meta l4proto " + rule.Protocol
		if rule.FirstPort != 0 {
			traffic = fmt.Sprintf("%s dport %d-%d", rule.Protocol, rule.FirstPort, rule.LastPort)
		}
		fmt.Fprintf(&lines, "# %s\n", traffic)
		for _, peer := range rule.Peers {
			if peer.Addr().Is4() {
				fmt.Fprintf(&lines, "%s %s %s accept\n", match, peer, traffic)
			}
		}
	}
	return lines.String()
}
