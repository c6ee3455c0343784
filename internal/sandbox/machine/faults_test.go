package machine_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func (s *site) running() (names []string) {
	for _, m := range s.Machines() {
		if m.Running {
			names = append(names, m.Name)
		}
	}
	return names
}

func TestFaultTakesOnlyTheNextMatchingMachines(t *testing.T) {
	s := newSite(t, "")
	s.boot(10, "")
	require.NoError(t, s.Inject(machine.Fault{Kind: machine.NeverBoots, Match: "m1", Count: 1}))
	for _, id := range []int64{2, 11, 12} {
		require.NoError(t, s.PowerOn(s.spec(id, "")))
	}
	assert.Equal(t, []string{"m2", "m10", "m12"}, s.running())
	_, err := s.Dial(t.Context(), 11, netip.Addr{}, netip.AddrPortFrom(public(11), 22))
	require.Error(t, err)

	require.NoError(t, s.ClearFaults())
	s.connect(11)
}

func TestMachinesDie(t *testing.T) {
	s := newSite(t, "")
	g := s.boot(1, "")
	require.NoError(t, s.Inject(machine.Fault{Kind: machine.Dies, Count: 2}))
	require.Error(t, g.Wait())
	require.NoError(t, s.PowerOn(s.spec(2, "")))
	s.boot(3, "")
	s.eventually(func(c *assert.CollectT) { assert.Equal(c, []string{"m3"}, s.running()) })

	require.NoError(t, s.ClearFaults(machine.Dies))
	assert.Equal(t, []string{"m1", "m2", "m3"}, s.running())
}

func TestPrivateInterfacesVaryAndCarry1450Bytes(t *testing.T) {
	s := newSite(t, "")
	first, second := s.boot(1, ""), s.boot(2, "")
	assert.Regexp(t, `^3: enp7s0 +inet 10.0.1.1/32 [^\n]*\n$`, first.must("ip -o -4 addr show to 10.0.1.1/32"))
	assert.JSONEq(t, `[{"ifindex":3,"ifname":"ens10","flags":["BROADCAST","MULTICAST","UP","LOWER_UP"],"mtu":1450,
		"operstate":"UP","link_type":"ether","address":"86:00:00:00:00:01",
		"addr_info":[{"family":"inet","local":"10.0.1.2","prefixlen":32,"scope":"global"}]}]`, second.must("ip -j addr show dev ens10"))
	first.must("ping -c 1 -W 3 -M do -s 1422 10.0.1.2")
	assert.Contains(t, first.run("ping -c 1 -W 3 -M do -s 1423 10.0.1.2", "").Stderr, "message too long")
	assert.Equal(t, 1, first.status("ping -c 1 -W 3 10.0.1.9"))

	require.NoError(t, s.SetLinks(2, nil))
	assert.Equal(t, 1, first.status("ping -c 1 -W 3 10.0.1.2"))
}

func TestLateInterfaceAppears(t *testing.T) {
	s := newSite(t, "")
	require.NoError(t, s.Inject(machine.Fault{Kind: machine.LateInterface, Match: "m1", DelaySeconds: 1e8}))
	require.NoError(t, s.Inject(machine.Fault{Kind: machine.LateInterface, Match: "m3"}))
	assert.NotContains(t, s.boot(1, "").must("ip -j addr show"), "enp7s0")
	s.boot(3, "").must("until ip link show enp7s0; do sleep 1; done")
}

func TestUnconfiguredInterfaceNeedsDHCP(t *testing.T) {
	s := newSite(t, "")
	require.NoError(t, s.Inject(machine.Fault{Kind: machine.UnconfiguredInterface}))
	g := s.boot(1, "")
	assert.Contains(t, g.must("ip -j addr show dev enp7s0"), `"addr_info":[]`)
	assert.Empty(t, g.must("ip link set dev enp7s0 up; ip -o -4 addr show to 10.0.1.1/32"))
	_, err := s.Dial(t.Context(), 1, netip.Addr{}, netip.AddrPortFrom(private(1), 22))
	require.Error(t, err)
	assert.NotEmpty(t, g.must("dhcpcd -4 enp7s0; ip -o -4 addr show to 10.0.1.1/32"))
}

func TestWrongMTULosesLargePacketsUntilSet(t *testing.T) {
	s := newSite(t, "")
	require.NoError(t, s.Inject(machine.Fault{Kind: machine.WrongMTU}))
	g := s.boot(1, "")
	s.boot(2, "")
	assert.Contains(t, g.must("ip link show enp7s0"), "mtu 1500")
	assert.Equal(t, 1, g.status("ping -c 1 -W 1 -s 1472 10.0.1.2"))
	g.must("ip link set dev enp7s0 mtu 1450; ping -c 1 -W 1 -s 1472 10.0.1.2")
}

func TestDownloadHostKeyAndCloudInitFaultsLastUntilCleared(t *testing.T) {
	s := newSite(t, "")
	g := s.boot(1, "")
	for _, kind := range []machine.FaultKind{machine.FailedDownload, machine.WrongHostKey, machine.DegradedCloudInit} {
		require.NoError(t, s.Inject(machine.Fault{Kind: kind}))
	}
	assert.Contains(t, g.run("curl -fsS https://get.k3s.io", "").Stderr, "403")
	assert.Equal(t, 2, g.status("cloud-init status --wait"))
	_, err := s.login(1, "root", clientKey, s.knownHost())
	require.ErrorContains(t, err, "host key mismatch")

	require.NoError(t, s.ClearFaults())
	s.connect(1).must("curl -fsS https://get.k3s.io && cloud-init status")
}

func TestHandlerControlsAndInspectsMachines(t *testing.T) {
	s := newSite(t, "")
	s.boot(1, "")
	call := func(method, path, body string, status int) string {
		reply := httptest.NewRecorder()
		s.FaultHandler().ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), method, "/_sandbox/machines/"+path, strings.NewReader(body)))
		require.Equal(t, status, reply.Code, reply.Body.String())
		return reply.Body.String()
	}
	assert.JSONEq(t, `{"stdout":"m1\n","stderr":"","status":3}`, call("POST", "m1/run", `{"script":"hostname | tee /a; exit 3"}`, http.StatusOK))
	assert.Equal(t, "m1\n", call("GET", "m1/files/a", "", http.StatusOK))
	call("GET", "m2/files/a", "", http.StatusNotFound)
	call("POST", "faults", `{"kind":"melts"}`, http.StatusBadRequest)
	call("POST", "faults", `{"kind":"dies","name":"m1"}`, http.StatusBadRequest)
	call("POST", "faults", `{"kind":"dies","match":"m1"}`, http.StatusOK)

	var overview machine.Overview
	require.NoError(t, json.Unmarshal([]byte(call("GET", "", "", http.StatusOK)), &overview))
	assert.Equal(t, []machine.Status{{ID: 1, Name: "m1", Connections: 1}}, overview.Machines)
	assert.JSONEq(t, "[]", call("DELETE", "faults?kind=dies", "", http.StatusOK))
}
