package inventory_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/k3yard/k3yard/internal/inventory"
)

func TestAHostsStateIsItsMostPressingOne(t *testing.T) {
	report := func(verdict inventory.Verdict) inventory.Report {
		return inventory.Report{At: time.Now(), Findings: []inventory.Finding{{Verdict: verdict}}}
	}
	warned, failed, lease := report(inventory.Warned), report(inventory.Failed), &inventory.Lease{}
	for state, hosts := range map[inventory.State][]inventory.Host{
		inventory.StateUnchecked:   {{}, {HostKey: "k"}, {HostKey: "k", BastionOnly: true}, {Fingerprint: "f", Report: warned}},
		inventory.StateUnconfirmed: {{Presented: "p", Report: failed}},
		inventory.StateKeyChanged:  {{HostKey: "k", Presented: "p", Lease: lease}, {Fingerprint: "f", Presented: "p"}},
		inventory.StateInUse:       {{HostKey: "k", Lease: lease, Report: failed}},
		inventory.StateNotCleaned:  {{HostKey: "k", Unclean: lease, Report: failed}, {HostKey: "k", Unclean: lease, Report: warned}},
		inventory.StateFailed:      {{Report: failed}, {HostKey: "k", BastionOnly: true, Report: failed}},
		inventory.StateBastion:     {{HostKey: "k", BastionOnly: true, Report: warned}},
		inventory.StateFree:        {{HostKey: "k", Report: warned}},
	} {
		for _, h := range hosts {
			assert.Equal(t, state, h.State(), "%+v", h)
		}
	}
}
