package checks

import (
	"errors"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
)

var (
	ip = netip.MustParseAddr
	// then is the time on the clocks in testdata.
	then = time.Unix(1800000000, 0)
)

// printing is a system's output, with some parts replaced: a name, its text, and so on.
func printing(t *testing.T, system string, replaced ...string) Observation {
	output, err := os.ReadFile(filepath.Join("testdata", system+".txt"))
	require.NoError(t, err)
	seen := Observation{Output: string(output), Asked: then.Add(300 * time.Millisecond), Answered: then.Add(time.Second)}
	for i := 0; i < len(replaced); i += 2 {
		require.Contains(t, seen.Output, mark+replaced[i]+"\n")
		seen.Output += "\n" + mark + replaced[i] + "\n" + replaced[i+1] + "\n"
	}
	return seen
}

type verdicts map[check]inventory.Verdict

// faults also holds each finding to being whole sentences, with a fix unless it passed.
func faults(t *testing.T, findings ...inventory.Finding) verdicts {
	found := verdicts{}
	for _, f := range findings {
		assert.True(t, strings.HasSuffix(f.Detail, "."), f.Detail)
		assert.Equal(t, f.Verdict != inventory.Passed, strings.HasSuffix(f.Fix, "."), f)
		assert.NotContains(t, f.Detail, "%!")
		found[check(f.Check)] = f.Verdict
	}
	maps.DeleteFunc(found, func(_ check, v inventory.Verdict) bool { return v == inventory.Passed })
	return found
}

func (r Result) of(c check) inventory.Finding {
	for _, f := range r.Findings {
		if f.Check == string(c) {
			return f
		}
	}
	return inventory.Finding{}
}

const warned, failed = inventory.Warned, inventory.Failed

func TestCommonSystemsAreJudged(t *testing.T) {
	for system, want := range map[string]struct {
		faults verdicts
		facts  inventory.Facts
	}{
		"debian": {verdicts{}, inventory.Facts{
			Hostname: "rack-1", System: "Debian GNU/Linux 12 (bookworm)", Arch: cluster.ArchX86, Cores: 4, MemoryGB: 7.75, FreeDiskGB: 72.02,
			IPv4: ip("192.0.2.10"), IPv6: ip("2001:db8:1::10"),
		}},
		"ubuntu": {verdicts{}, inventory.Facts{
			Hostname: "ip-172-31-5-9", System: "Ubuntu 24.04.1 LTS", Arch: cluster.ArchX86, Cores: 2, MemoryGB: 1.87, FreeDiskGB: 26.21, IPv4: ip("172.31.5.9"),
		}},
		"rhel": {verdicts{cgroups: warned}, inventory.Facts{
			Hostname: "localhost.localdomain", System: "Red Hat Enterprise Linux 8.10 (Ootpa)", Arch: cluster.ArchX86, Cores: 4, MemoryGB: 15.36, FreeDiskGB: 46.97,
			CgroupV1: true, IPv4: ip("10.20.0.7"),
		}},
		"raspberry-pi-os": {verdicts{cgroups: failed, disk: warned}, inventory.Facts{
			Hostname: "raspberrypi", System: "Debian GNU/Linux 12 (bookworm)", Arch: cluster.ArchArm, Cores: 4, MemoryGB: 3.71, FreeDiskGB: 8.43,
			IPv4: ip("192.168.1.20"), IPv6: ip("2001:db8:2::20"),
		}},
		"alpine": {verdicts{systemd: failed, memory: warned, ports: warned, tools: failed, nodeAddress: failed, defaultRoute: failed}, inventory.Facts{
			Hostname: "alpine", System: "Alpine Linux v3.20", Arch: cluster.ArchX86, Cores: 1, MemoryGB: 0.96, FreeDiskGB: 16.31,
		}},
	} {
		result := Examine(&inventory.Host{Address: "host.example.com"}, printing(t, system))
		assert.Equal(t, want.faults, faults(t, result.Findings...), system)
		assert.Equal(t, want.facts, result.Facts, system)
		assert.True(t, result.Bare, system)
	}
}

func TestEachFaultIsFoundAndNamed(t *testing.T) {
	const header = "Filesystem 1024-blocks Used Available Capacity Mounted on\n"
	for _, c := range []struct {
		replaced []string
		check    check
		verdict  inventory.Verdict
		says     string
	}{
		{[]string{"uid", "1000"}, shell, failed, `as user "1000"`},
		{[]string{"end", ""}, shell, failed, "to their end"},
		{[]string{"machine", "armv7l"}, architecture, failed, "64-bit"},
		{[]string{"cgroups-v2", "cpuset cpu io pids\nunified"}, cgroups, failed, "/boot/firmware/cmdline.txt"},
		{[]string{"cgroups-v2", "", "cgroups-v1", "cpu\t3\t62\t1\nmemory\t0\t94\t0"}, cgroups, failed, "cgroup_enable=memory"},
		{[]string{"meminfo", "MemTotal:  247812 kB"}, memory, failed, "needs 512 MB"},
		{[]string{"meminfo", "MemTotal:  470312 kB"}, memory, warned, "a server needs 2 GB"},
		{[]string{"meminfo", "MemTotal: NaN kB"}, memory, failed, "does not say"},
		{[]string{"disk", header + "my pool/var lib 20971520 19922944 1048576 95% /var/lib"}, disk, failed, "1.0 GB are free"},
		{[]string{"disk", ""}, disk, warned, "df does not say"},
		{[]string{"clock", "1800000021"}, clock, warned, "20s ahead of"},
		{[]string{"clock", "1799992800"}, clock, failed, "2h0m0s behind"},
		{[]string{"clock", "0"}, clock, failed, "behind"},
		{[]string{"clock", "99999999999999999"}, clock, failed, "does not say"},
		{[]string{"sockets", "tcp LISTEN 0 4096 *:6443 *:*\nudp UNCONN 0 0 [::ffff:10.0.0.10]%eno2:8472 *:*\nlisted"}, ports, failed, "TCP 6443 and UDP 8472,"},
		{[]string{"sockets", "udp UNCONN 0 0 *:6443 *:*\ntcp LISTEN 0 511 [::]:443 [::]:*\ntcp LISTEN 0 5 *:16443 *:*\nlisted"}, ports, warned, "listens on TCP 443."},
		{[]string{"tools", "ip\nsha256sum"}, tools, failed, "Install curl and util-linux"},
		{[]string{"firewall", "ufw"}, "Firewall", warned, "ufw allow from"},
		{[]string{"kept", "/var/lib/rancher/k3yard-volumes/old"}, "Kept volumes", warned, "before another team"},
		{[]string{"read-only", "/usr/local/bin"}, tools, failed, "is read-only"},
		{[]string{"routes-4", `[{"type":"unreachable","dst":"default","flags":[]}]`, "routes-6", ""}, defaultRoute, failed, "no default route"},
		{[]string{"traces", "RKE2 /opt/rke2\nk0s /var/lib/k0s"}, kubernetes, failed, "rke2-uninstall.sh, and see that /opt/rke2 is gone"},
		{[]string{"traces", "k3s /var/lib/k3yard/owner", "owner", "someone"}, kubernetes, failed, "Release it from the cluster"},
	} {
		result := Examine(&inventory.Host{Address: "192.0.2.10"}, printing(t, "debian", c.replaced...))
		assert.Equal(t, verdicts{c.check: c.verdict}, faults(t, result.Findings...), c.replaced)
		assert.Contains(t, result.of(c.check).Detail+" "+result.of(c.check).Fix, c.says)
		assert.Equal(t, c.check != kubernetes && c.check != shell, result.Bare, c.replaced)
	}
}

func TestASlowAnswerIsNotTakenForAWrongClock(t *testing.T) {
	seen := printing(t, "debian")
	seen.Asked, seen.Answered = then.Add(-15*time.Second), then.Add(14*time.Second)
	assert.Empty(t, faults(t, Examine(&inventory.Host{}, seen).Findings...))
}

func TestOnlyALeasesOwnK3sIsNoFault(t *testing.T) {
	lease := &inventory.Lease{ID: "mine", Node: "rack-1"}
	running := func(owner string) Observation {
		return printing(t, "debian", "traces", "k3s /var/lib/k3yard/owner", "owner", owner, "sockets", "tcp LISTEN 0 4096 *:6443 *:*\nlisted")
	}
	assert.Empty(t, faults(t, Examine(&inventory.Host{Lease: lease}, running("mine\nlater")).Findings...))
	assert.Equal(t, verdicts{kubernetes: failed}, faults(t, Examine(&inventory.Host{Lease: lease}, running("earlier\nmine")).Findings...))
	assert.Contains(t, Examine(&inventory.Host{Unclean: lease}, running("mine")).of(kubernetes).Fix, "Clean the host")
}

func TestTheNodeAddressIsChosenInOrder(t *testing.T) {
	private := func(addresses ...netip.Addr) inventory.Host {
		return inventory.Host{Address: "192.0.2.10", Private: addresses}
	}
	for name, c := range map[string]struct {
		host      inventory.Host
		arrivedAt string
		replaced  []string
		want      string
	}{
		"given":                 {host: private(ip("10.0.0.11")), want: "at 10.0.0.11 and fd00:1::10, on eno2"},
		"given as IPv6":         {host: private(ip("fd00:1::10")), want: "at 10.0.0.10 and fd00:1::10, on eno2"},
		"given and not held":    {host: private(ip("10.0.0.99")), want: "None of its interfaces has 10.0.0.99"},
		"given on two":          {host: private(ip("10.0.0.10"), ip("2001:db8:1::10")), want: "a node uses one interface"},
		"given as loopback":     {host: private(ip("127.0.0.1")), want: "None of its interfaces"},
		"the lease's":           {host: inventory.Host{Address: "192.0.2.10", Lease: &inventory.Lease{IPv4: ip("10.0.0.11")}}, want: "at 10.0.0.11"},
		"the lease's, and gone": {host: inventory.Host{Address: "192.0.2.10", Lease: &inventory.Lease{IPv4: ip("10.0.0.99")}}, want: "None of its interfaces"},
		"its own":               {host: inventory.Host{Address: "10.0.0.11"}, arrivedAt: "10.0.0.10", want: "at 10.0.0.11"},
		"behind NAT":            {host: inventory.Host{Address: "203.0.113.5"}, arrivedAt: "10.0.0.10", want: "at 10.0.0.10"},
		"through a tunnel":      {host: inventory.Host{Address: "127.0.0.1"}, arrivedAt: "127.0.0.1", want: "at 192.0.2.10"},
		"link-local":            {host: inventory.Host{Address: "fe80::5054:ff:fe12:3402"}, want: "at 192.0.2.10 and 2001:db8:1::10"},
		"the best route's source": {
			replaced: []string{"routes-4", `[{"dev":"eno1","metric":600},{"dev":"eno2","prefsrc":"10.0.0.11","metric":100}]`}, want: "at 10.0.0.11",
		},
		"a route with two ways": {replaced: []string{"routes-4", `[{"dst":"default","nexthops":[{"dev":"eno2"},{"dev":"eno1"}]}]`}, want: "at 10.0.0.10"},
		"none":                  {replaced: []string{"routes-4", "[]", "routes-6", "[]"}, want: "finds no address"},
	} {
		seen := printing(t, "debian", c.replaced...)
		seen.ArrivedAt, _ = netip.ParseAddr(c.arrivedAt)
		result := Examine(&c.host, seen)
		assert.Contains(t, result.of(nodeAddress).Detail, c.want, name)
		assert.Equal(t, strings.HasPrefix(c.want, "at "), faults(t, result.of(nodeAddress))[nodeAddress] == "", name)
	}
}

func TestWhatAShellPrintsAroundTheScriptChangesNothing(t *testing.T) {
	seen := printing(t, "debian")
	clean := Examine(&inventory.Host{}, seen)
	seen.Output = strings.ReplaceAll("Welcome!\n"+mark+"machine\nsparc\nno newline"+seen.Output+"Goodbye\n", "\n", "\r\n")
	assert.Equal(t, clean, Examine(&inventory.Host{}, seen))
}

func TestAHostsWordsAreBoundedAndPrintable(t *testing.T) {
	odd := "\x1b[31m\xff\u202e\x00" + strings.Repeat("é", 5000)
	result := Examine(&inventory.Host{}, printing(t, "debian", "hostname", odd, "machine", odd, "os-release", "PRETTY_NAME="+odd, "traces", "k3s "+odd))
	broken := Examine(&inventory.Host{}, Observation{Err: errors.New(odd)})
	for _, text := range []string{result.Facts.Hostname, result.Facts.System, result.of(architecture).Detail, result.of(kubernetes).Fix, broken.of(shell).Detail} {
		assert.Contains(t, text, "é…")
		assert.True(t, utf8.ValidString(text))
		assert.Less(t, utf8.RuneCountInString(text), 400)
		assert.False(t, strings.ContainsAny(text, "\x1b\x00\u202e"))
	}
}

func TestTheScriptRunsToItsEndInARealShell(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "sh", "-c", Script()).CombinedOutput()
	require.NoError(t, err)
	name, err := os.Hostname()
	require.NoError(t, err)
	s := parseSurvey(string(output))
	assert.Equal(t, []string{name, strconv.Itoa(os.Geteuid()), "complete"}, []string{s.hostname, s.uid, s.end})
	var facts inventory.Facts
	judgeDisk(s, &facts)
	assert.Positive(t, facts.FreeDiskGB)
}

func TestHostNamesAreComparedAsNodesWouldBeNamed(t *testing.T) {
	host := func(name, hostname string) *inventory.Host {
		return &inventory.Host{Name: name, Report: inventory.Report{Facts: inventory.Facts{Hostname: hostname}}}
	}
	gate := host("gate", "debian")
	gate.BastionOnly = true
	all := []*inventory.Host{host("a", "pi"), host("b", "PI"), host("c", "localhost"), host("d", "localhost"), host("e", "debian"), gate, host("debian", "")}
	var warnings []string
	for _, h := range all[:5] {
		if len(faults(t, HostName(h, all))) > 0 {
			warnings = append(warnings, h.Name)
		}
	}
	assert.Equal(t, []string{"a", "b"}, warnings)
}
