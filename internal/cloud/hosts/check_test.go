package hosts_test

import (
	"context"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud/hosts"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/remote"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/store"
)

func TestAFitHostPassesEveryCheckAndIsLeftAsItWas(t *testing.T) {
	s := newSite(t)
	m := s.add(machine.HostOptions{Name: "a", Hostname: "Attic", Arch: "aarch64", Family: machine.DualStack, User: "ops", SignIn: machine.ByPassword, Sudo: machine.SudoPassword})
	before := s.files("a")
	assert.Contains(t, s.offer("a").Unfit, "a has not been checked yet.")

	h := s.check("a")
	assert.Equal(t, []string{
		"Reachability", "Host key", "Sign-in", "Sudo", "SSH forwarding", "systemd", "Architecture", "Cgroups", "Memory", "Disk",
		"Clock", "Ports", "Tools", "Node address", "Default route", "No other Kubernetes", "Host name",
	}, checksWith(h, inventory.Passed))
	assert.Equal(t, inventory.StateFree, h.State())
	assert.Equal(t, h.Report, s.stored("a").Report)
	assert.Equal(t, cluster.HostOffer{
		Name: "a", Address: m.Address.String(), Hostname: "Attic", Arch: cluster.ArchArm, Cores: 4, MemoryGB: 7.68, IPv4: m.IPv4, IPv6: m.IPv6,
	}, s.offer("a"))
	assert.Equal(t, before, s.files("a"))
}

func TestEachFaultFailsItsOwnCheckWithAFix(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct {
		options machine.HostOptions
		failed  []string
	}{
		{machine.HostOptions{Name: "hidden", Hidden: true}, []string{"Reachability"}},
		{machine.HostOptions{Name: "unlisted", User: "ops"}, []string{"Sudo"}},
		{machine.HostOptions{Name: "no-sudo", User: "ops", Sudo: machine.SudoNotInstalled}, []string{"Sudo"}},
		{machine.HostOptions{Name: "closed", NoForwarding: true}, []string{"SSH forwarding"}},
		{machine.HostOptions{Name: "openrc", NoSystemd: true}, []string{"systemd"}},
		{machine.HostOptions{Name: "armhf", Arch: "armv7l"}, []string{"Architecture"}},
		{machine.HostOptions{Name: "pi", Cgroups: machine.CgroupsNoMemory}, []string{"Cgroups"}},
		{machine.HostOptions{Name: "tiny", MemoryMiB: 256, FreeDiskGiB: 1}, []string{"Memory", "Disk"}},
		{machine.HostOptions{Name: "late", ClockSkewSeconds: -3600}, []string{"Clock"}},
		{machine.HostOptions{Name: "vxlan", BusyUDPPorts: []uint16{8472}}, []string{"Ports"}},
		{machine.HostOptions{Name: "k3s", Installed: machine.InstalledK3s}, []string{"No other Kubernetes"}},
		{machine.HostOptions{Name: "kubeadm", Installed: machine.InstalledKubeadm}, []string{"Ports", "No other Kubernetes"}},
	} {
		name := s.add(c.options).Name
		h := s.check(name)
		require.Equal(t, c.failed, checksWith(h, inventory.Failed), name)
		assert.Equal(t, inventory.StateFailed, h.State())
		first := h.Report.Failures()[0]
		assert.NotEmpty(t, first.Fix, name)
		assert.Contains(t, s.offer(name).Unfit, name+` failed the check "`+first.Check+`". `+first.Detail+" "+first.Fix)
	}
}

func TestAWrongPasswordFailsTheSignInAndIsNotQuoted(t *testing.T) {
	s := newSite(t)
	s.add(machine.HostOptions{Name: "a", SignIn: machine.ByPassword}, func(n *store.NewHost) { n.Secret.Password = "a-wrong-password" })
	h := s.check("a")
	assert.Equal(t, []string{"Sign-in"}, checksWith(h, inventory.Failed))
	assert.NotContains(t, s.offer("a").Unfit, "a-wrong-password")
}

func TestNothingIsSentBeforeAKeyIsConfirmed(t *testing.T) {
	s := newSite(t)
	m := s.add(machine.HostOptions{Name: "a", SignIn: machine.ByPassword}, withoutKey)
	_, err := s.Confirm("a", m.Fingerprint)
	require.ErrorIs(t, err, hosts.ErrNotPresented, "it has shown nothing yet")

	h := s.check("a")
	assert.Equal(t, inventory.StateUnconfirmed, h.State())
	assert.Equal(t, m.HostKey, h.Presented)
	assert.Contains(t, finding(t, h, "Host key").Detail, m.Fingerprint)
	assert.Contains(t, s.offer("a").Unfit, "not trusted yet")
	assert.Contains(t, s.refusal(order("a")).Message, "Host key")
	for _, wrong := range []string{"", "SHA256:", strings.ToLower(m.Fingerprint)} {
		_, err = s.Confirm("a", wrong)
		require.ErrorIs(t, err, hosts.ErrNotPresented)
	}
	assert.Zero(t, s.machine("a").AuthAttempts)

	h = s.trust("a", " "+m.Fingerprint+"=\r\n")
	assert.Equal(t, inventory.StateFree, h.State())
	assert.Equal(t, m.HostKey, h.HostKey)
}

func TestAGivenFingerprintIsTrustedOnlyIfItMatches(t *testing.T) {
	s := newSite(t)
	a, b := s.add(machine.HostOptions{Name: "a"}, withoutKey), s.add(machine.HostOptions{Name: "b"}, withoutKey)
	for _, name := range []string{"a", "b"} {
		s.edit(name, nil, func(h *inventory.Host) { h.Fingerprint = a.Fingerprint })
	}
	h := s.check("a")
	assert.Equal(t, inventory.StateFree, h.State())
	assert.Equal(t, a.HostKey, h.HostKey)

	h = s.check("b")
	assert.Equal(t, inventory.StateKeyChanged, h.State())
	assert.Empty(t, h.HostKey)
	assert.Contains(t, finding(t, h, "Host key").Detail, b.Fingerprint+" in place of "+a.Fingerprint)
	assert.Zero(t, s.machine("b").AuthAttempts)
}

func TestAChangedKeyBlocksUntilItIsConfirmed(t *testing.T) {
	s := newSite(t)
	s.free("a")
	old := s.machine("a")
	require.NoError(t, s.box.Hosts().ChangeHostKey("a"))
	h := s.check("a")
	assert.Equal(t, inventory.StateKeyChanged, h.State())
	assert.Equal(t, old.HostKey, h.HostKey)
	assert.Contains(t, s.offer("a").Unfit, "another host key")
	assert.Equal(t, old.AuthAttempts, s.machine("a").AuthAttempts)

	require.NoError(t, s.box.Hosts().PowerOff("a"))
	assert.Equal(t, inventory.StateKeyChanged, s.check("a").State(), "silence does not clear it")
	require.NoError(t, s.box.Hosts().PowerOn("a"))
	_, err := s.Confirm("a", old.Fingerprint)
	require.ErrorIs(t, err, hosts.ErrNotPresented)
	h = s.trust("a", s.machine("a").Fingerprint)
	assert.Equal(t, inventory.StateFree, h.State())
}

func TestAHostBehindABastionWaitsForTheBastionsKey(t *testing.T) {
	s := newSite(t)
	gate := s.add(machine.HostOptions{Name: "gate", User: "jump", NoSystemd: true}, withoutKey, func(n *store.NewHost) { n.Host.BastionOnly = true })
	s.add(machine.HostOptions{Name: "a", Hidden: true}, func(n *store.NewHost) { n.Host.Bastion = "gate" })
	assert.Equal(t, "The host key of its bastion, gate, is not trusted.", finding(t, s.check("a"), "Reachability").Detail)
	assert.Equal(t, inventory.StateUnconfirmed, s.stored("gate").State())
	assert.Zero(t, s.machine("gate").AuthAttempts)

	h := s.trust("gate", gate.Fingerprint)
	assert.Equal(t, inventory.StateBastion, h.State(), "it needs neither sudo nor systemd")
	assert.Len(t, h.Report.Findings, 3)
	assert.Equal(t, inventory.StateFree, s.check("a").State())
	catalogue, err := s.Catalogue(t.Context())
	require.NoError(t, err)
	assert.Len(t, catalogue.Hosts, 1)
	assert.Contains(t, s.refusal(order("gate")).Message, "no host gate that a cluster may use")

	require.NoError(t, s.box.Hosts().ChangeHostKey("gate"))
	h = s.check("a")
	assert.Equal(t, inventory.StateFailed, h.State())
	assert.Empty(t, h.Presented, "the bastion's key is not taken for the host's")
}

func TestABastionThatDoesNotForwardIsNamed(t *testing.T) {
	s := newSite(t)
	s.add(machine.HostOptions{Name: "gate", NoForwarding: true})
	s.add(machine.HostOptions{Name: "a", Hidden: true}, func(n *store.NewHost) { n.Host.Bastion = "gate" })
	assert.Contains(t, finding(t, s.check("a"), "Reachability").Fix, `On gate: Set "AllowTcpForwarding yes"`)
}

func TestTheNodeAddressIsTheGivenOneOrWhereTheConnectionArrived(t *testing.T) {
	s := newSite(t)
	m := s.add(machine.HostOptions{Name: "a", PrivateNetwork: true}, func(n *store.NewHost) { n.Host.Address = "a" + machine.HostDomain })
	assert.Equal(t, m.IPv4, s.check("a").Report.Facts.IPv4)
	s.edit("a", nil, func(h *inventory.Host) { h.Private = []netip.Addr{m.PrivateAddress} })
	assert.Equal(t, m.PrivateAddress, s.check("a").Report.Facts.IPv4)
	s.edit("a", nil, func(h *inventory.Host) { h.Private = []netip.Addr{m.PrivateAddress.Next()} })
	assert.Equal(t, []string{"Node address"}, checksWith(s.check("a"), inventory.Failed))
}

func TestASharedHostNameIsAWarning(t *testing.T) {
	s := newSite(t)
	s.free("a")
	s.add(machine.HostOptions{Name: "b", Hostname: "A"})
	h := s.check("b")
	assert.Equal(t, []string{"Host name"}, checksWith(h, inventory.Warned))
	assert.Contains(t, finding(t, h, "Host name").Fix, "nodeName")
	assert.Empty(t, s.offer("b").Unfit)
}

func TestACheckThatAnEditOvertakesStartsAgain(t *testing.T) {
	s := newSite(t)
	a, b := s.add(machine.HostOptions{Name: "a"}, withoutKey), s.add(machine.HostOptions{Name: "b"})
	s.edit("a", nil, func(h *inventory.Host) { h.Fingerprint = a.Fingerprint })
	s.db.beforeWrite <- func() {
		s.edit("a", nil, func(h *inventory.Host) { h.Address, h.Fingerprint = b.Address.String(), "" })
	}
	h := s.check("a")
	assert.Empty(t, h.HostKey, "the key of the former address is not trusted for the new one")
	assert.Equal(t, b.HostKey, h.Presented)

	s.db.beforeWrite <- func() { s.edit("b", &remote.Secret{PrivateKey: a.PrivateKey}, func(*inventory.Host) {}) }
	assert.Equal(t, []string{"Sign-in"}, checksWith(s.check("b"), inventory.Failed), "a new secret alone outdates it too")
}

func TestACheckLeavesNothingOnAHostThatWasRemovedMeanwhile(t *testing.T) {
	s := newSite(t)
	s.add(machine.HostOptions{Name: "a"})
	s.db.beforeWrite <- func() { require.NoError(t, s.db.DeleteHost(account, "a")) }
	_, err := s.Check(t.Context(), "a")
	require.ErrorIs(t, err, store.ErrNotFound)
	_, err = s.db.Host(account, "a")
	require.ErrorIs(t, err, store.ErrNotFound)
}

func TestACancelledCheckKeepsTheLastReport(t *testing.T) {
	s := newSite(t)
	s.free("a")
	before := s.stored("a")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Check(ctx, "a")
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, before, s.stored("a"))
}
