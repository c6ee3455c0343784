package sandboxed

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func TestNothingIsSentToAHostWhoseKeyIsNotTrusted(t *testing.T) {
	r := startRack(t)
	r.stock(plainHosts("a")...)
	request := r.plugIn(machine.HostOptions{Name: "b", SignIn: machine.ByPassword})
	request.HostKey = r.simulated("a").HostKey
	h := r.enrol(request)
	assert.Equal(t, []string{"key-changed", r.simulated("b").Fingerprint}, []string{h.State, h.PresentedFingerprint})
	_, err := r.k3yard.TrustHost(r.ctx, rackAccount, "b", r.simulated("a").Fingerprint)
	assert.Contains(t, []int{http.StatusConflict, http.StatusUnprocessableEntity}, scenario.StatusOf(err))
	assert.Zero(t, r.simulated("b").AuthAttempts)
	require.Equal(t, "free", must(r.k3yard.TrustHost(r.ctx, rackAccount, "b", h.PresentedFingerprint))(r.world).State)

	trusted := r.simulated("b").HostKey
	r.create(onHosts("a", "b"))
	require.Equal(t, trusted, r.simulated("b").HostKey, "a host's key is never rotated")
	require.NoError(t, r.box.Hosts().ChangeHostKey("b"))
	attempts := r.simulated("b").AuthAttempts
	r.put(onHosts("a", "{name: b, settings: {snapshotter: native}}"))
	assert.Contains(t, r.awaitBlock("b"), "installed anew")
	h = r.check("b")
	assert.Equal(t, []string{"key-changed", r.simulated("b").Fingerprint}, []string{h.State, h.PresentedFingerprint})
	assert.Equal(t, attempts, r.simulated("b").AuthAttempts)
	assert.NotContains(t, r.config("b"), "snapshotter")

	must(r.k3yard.TrustHost(r.ctx, rackAccount, "b", h.PresentedFingerprint))(r.world)
	r.retry()
	assert.Contains(t, r.config("b"), "snapshotter")
}

func TestAReinstalledHostLeavesUntouchedAndJoinsAnew(t *testing.T) {
	r := startRack(t)
	r.stock(plainHosts("a", "b")...)
	r.create(onHosts("a", "b"))
	require.NoError(t, r.box.Hosts().Reinstall("b"))
	r.untouched["b"] = r.files("b")
	r.await("b to be missed", func(c cluster) bool { return c.Status.Phase == "Degraded" })
	must(r.k3yard.TrustHost(r.ctx, rackAccount, "b", r.check("b").PresentedFingerprint))(r.world)

	r.assertOn(r.change(onHosts("a", ""), "b"), "a")
	r.assertReleased("b")
	r.assertOn(r.change(onHosts("a", "b")), "a", "b")
}

func TestAHostThatWasInstalledAnewIsLeftAloneUntilItsNodeIsReplaced(t *testing.T) {
	r := startRack(t)
	r.stock(plainHosts("a", "b")...)
	r.create(onHosts("a", "b"))
	require.NoError(t, r.box.Hosts().Reinstall("b"))
	r.untouched["b"] = r.files("b")
	r.await("b to be missed", func(c cluster) bool { return c.Status.Phase == "Degraded" })
	must(r.k3yard.TrustHost(r.ctx, rackAccount, "b", r.check("b").PresentedFingerprint))(r.world)

	r.put(onHosts("a", "{name: b, settings: {debug: true}}"))
	assert.Contains(t, r.awaitBlock("b"), "no longer has the k3s that k3yard installed")
	r.assertUntouched("b")

	nodes := nodeWorld{world: r.world}
	assert.Contains(t, fmt.Sprint(nodes.foresee("replace", "b").Effects), "Host b is released first")
	nodes.do("replace", "b")
	r.assertOn(r.await("Ready", func(c cluster) bool { return c.Status.Phase == "Ready" }), "a", "b")
}

func TestEachFaultOfAHostFailsACheckThatNamesTheFix(t *testing.T) {
	r := startRack(t)
	for said, options := range map[string]machine.HostOptions{
		"sudo":    {Name: "no-sudo", User: "ops"},
		"systemd": {Name: "no-init", NoSystemd: true},
		"riscv64": {Name: "exotic", Arch: "riscv64"},
		"cgroup":  {Name: "no-cgroup", Cgroups: machine.CgroupsNoMemory},
		"Memory":  {Name: "tiny", MemoryMiB: 256},
		"Disk":    {Name: "full", FreeDiskGiB: 1},
		"Clock":   {Name: "late", ClockSkewSeconds: -7200},
		"10250":   {Name: "busy", BusyPorts: []uint16{10250}},
		"kubeadm": {Name: "veteran", Installed: machine.InstalledKubeadm},
	} {
		h := r.enrol(r.plugIn(options))
		assert.Equal(t, "failed", h.State, "%+v", h)
		assert.Contains(t, failedChecks(h), said)
		for _, check := range h.Checks {
			assert.True(t, check.Verdict != "failed" || check.Fix != "", "%+v has no fix", check)
		}
		r.assertUntouched(h.Name)
	}
}

func TestWhatGoesWrongAfterTheChecksChangesNoHost(t *testing.T) {
	r := startRack(t)
	r.stock(plainHosts("a", "b")...)
	r.shell("b", "curl -sfL https://get.k3s.io | sh -")
	r.untouched["b"] = r.files("b")
	r.put(onHosts("a", "b"))
	assert.Contains(t, r.awaitBlock("b"), "k3s")
	r.assertUntouched("a", "b")
	r.delete()
	r.assertUntouched("a", "b")
	assert.Equal(t, "active\n", r.shell("b", "systemctl is-active k3s"))

	r.stock(plainHosts("c")...)
	require.NoError(t, r.box.Hosts().Block(machine.Block{From: "c", To: "a", Port: 6443}))
	r.put(onHosts("a", "c"))
	assert.Contains(t, r.awaitBlock("c"), "6443")
	r.assertUntouched("a", "c")
	require.NoError(t, r.box.Hosts().Unblock("c"))
	r.assertOn(r.retry(), "a", "c")
}
