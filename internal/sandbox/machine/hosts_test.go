package machine_test

import (
	"crypto/rand"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

func TestHostAdmitsItsUserInOneWayOnly(t *testing.T) {
	s := newSite(t, "")
	for _, way := range []machine.SignIn{machine.ByKey, machine.ByCertificate, machine.ByPassword, machine.ByKeyboardInteractive} {
		h := s.addHost(machine.HostOptions{Name: string(way), User: "ops", SignIn: way, Password: "secret", Port: 2222})
		assert.Equal(t, "ops\n", s.enter(h).must("id -un"))
		assert.EqualValues(t, 1, s.hostNow(h.Name).AuthAttempts)

		_, err := s.signIn(h, ssh.Password("secret"))
		assert.Equal(t, way == machine.ByPassword, err == nil, way)
		for _, wrong := range []ssh.AuthMethod{ssh.Password("guess"), ssh.PublicKeys(s.signer(strangerKey))} {
			_, err = s.signIn(h, wrong)
			require.ErrorContains(t, err, "unable to authenticate", way)
		}
		h.User = "root"
		_, err = s.signIn(h, s.credentials(h))
		require.ErrorContains(t, err, "unable to authenticate", way)
	}
	s.enter(s.addHost(machine.HostOptions{Name: "locked", Passphrase: "open", HostKeyTypes: []string{"ecdsa"}}))
}

func TestCertificateMustBeCurrentAndNameTheUser(t *testing.T) {
	s := newSite(t, "")
	h := s.addHost(machine.HostOptions{Name: "a", SignIn: machine.ByCertificate, TrustedCA: s.authorizedKey(hostKey)})
	try := func(ca ssh.Signer, before uint64, principals ...string) error {
		cert := &ssh.Certificate{Key: s.signer(clientKey).PublicKey(), CertType: ssh.UserCert, ValidBefore: before, ValidPrincipals: principals}
		require.NoError(t, cert.SignCert(rand.Reader, ca))
		signer, err := ssh.NewCertSigner(cert, s.signer(clientKey))
		require.NoError(t, err)
		_, err = s.signIn(h, ssh.PublicKeys(signer))
		return err
	}
	require.NoError(t, try(s.signer(hostKey), ssh.CertTimeInfinity, "root"))
	require.Error(t, try(s.signer(hostKey), 1000, "root"))
	require.Error(t, try(s.signer(hostKey), ssh.CertTimeInfinity, "ops"))
	require.Error(t, try(s.signer(strangerKey), ssh.CertTimeInfinity, "root"))
}

func TestUserCannotDoRootsWork(t *testing.T) {
	s := newSite(t, "")
	h := s.addHost(machine.HostOptions{Name: "a", User: "ops", Password: "secret"})
	before, err := s.Hosts().Files("a")
	require.NoError(t, err)
	g := s.enter(h)
	for _, script := range []string{
		"mkdir -p /var/lib/k3yard", "echo x >/etc/hostname", "echo x >/etc/new", "cat /etc/ssh/ssh_host_ed25519_key", "ls /root",
		"[ -e /root/.ssh ]", "[ -w /etc ]", "rm -f /etc/hostname", "mv /etc/hostname /tmp/x", "chmod 666 /etc/hostname",
		"systemctl restart ssh", "sh -c 'touch /opt/x'", "ip link set dev lo up", "sudo -n true", "echo secret | sudo -S true",
	} {
		assert.NotZero(t, g.status(script), script)
	}
	after, err := s.Hosts().Files("a")
	require.NoError(t, err)
	assert.Equal(t, before, after)
	assert.Equal(t, "1000\nmine\n", g.must("id -u; echo mine >note && mv note /tmp/note && cat /tmp/note"))
}

func TestSudoTakesOneLineForEachTry(t *testing.T) {
	s := newSite(t, "")
	g := s.enter(s.addHost(machine.HostOptions{Name: "a", User: "ops", Sudo: machine.SudoPassword, Password: "pass word"}))
	const command = `sudo -k -S -p '' -- sh -c 'id -u; echo "[$SSH_CONNECTION]"; cat; exit 3'`
	assert.Equal(t, machine.Result{Stdout: "0\n[]\nrest\n", Status: 3}, g.run(command, "pass word\nrest\n"))
	assert.Equal(t, machine.Result{Stderr: "sudo: a password is required\n", Status: 1}, g.run("sudo -k -n -- true", "pass word\n"))
	assert.Equal(t, machine.Result{Stderr: "Sorry, try again.\nSorry, try again.\nsudo: 3 incorrect password attempts\n", Status: 1},
		g.run(command, "a\nb\nc\npass word\n"))
	assert.EqualValues(t, 3, s.hostNow("a").SudoFailures)

	g = s.enter(s.addHost(machine.HostOptions{Name: "b", User: "ops", Sudo: machine.SudoNoPassword}))
	assert.Equal(t, "0\n[]\nunread\n", g.run(command, "unread\n").Stdout)
	g = s.enter(s.addHost(machine.HostOptions{Name: "c", User: "ops", Sudo: machine.SudoNotInstalled}))
	assert.Equal(t, 127, g.status(command))
}

func TestHostShowsItsOptions(t *testing.T) {
	s := newSite(t, "")
	g := s.enter(s.addHost(machine.HostOptions{
		Name: "a", Hostname: "Odd.example", Arch: "riscv64", Cores: 1, MemoryMiB: 1000, FreeDiskGiB: 1, Cgroups: machine.CgroupsV1, NoSystemd: true,
		ClockSkewSeconds: 86400, BusyPorts: []uint16{80}, BusyUDPPorts: []uint16{8472}, Installed: machine.InstalledKubeadm,
		Family: machine.DualStack, PrivateNetwork: true,
	}))
	for script, part := range map[string]string{
		"uname -n; uname -m; nproc":               "Odd.example\nriscv64\n1\n",
		"cat /proc/meminfo":                       "MemTotal:         983040 kB",
		"df -Pk /var/lib":                         " 1048576 ",
		"ss -Hlntu | grep udp":                    "0.0.0.0:8472",
		"ss -Hlntu | grep tcp":                    "[::]:10250",
		"command -v kubelet":                      "/usr/bin/kubelet",
		`echo "$SSH_CONNECTION"`:                  "198.18.0.1 49152 198.18.0.10 22",
		"ip -o addr show to 2001:db8::a":          "2: eno1    inet6 2001:db8::a/64 scope global",
		"ip -j addr show to 192.168.77.10":        `"addr_info":[{"family":"inet","local":"192.168.77.10","prefixlen":24,`,
		"ip -6 -j route show default":             `"gateway":"2001:db8::1","dev":"eno1"`,
		"[ -d /run/systemd/system ] || echo none": "none",
	} {
		assert.Contains(t, g.must(script), part, script)
	}
	for _, script := range []string{"cat /sys/fs/cgroup/cgroup.controllers", "systemctl daemon-reload", "cloud-init status", "df -Pk /missing"} {
		assert.NotZero(t, g.status(script), script)
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(g.must("date +%s")), 10, 64)
	require.NoError(t, err)
	assert.WithinDuration(t, time.Now().Add(24*time.Hour), time.Unix(seconds, 0), time.Hour)
}

func TestForwardingTellsWhyAPeerDoesNotAnswer(t *testing.T) {
	s := newSite(t, "")
	gate := s.enter(s.addHost(machine.HostOptions{Name: "gate"}))
	hidden := s.addHost(machine.HostOptions{Name: "hidden", Hidden: true, Family: machine.DualStack})
	stranger := s.addHost(machine.HostOptions{Name: "stranger", LAN: "away", NoForwarding: true})
	_, err := s.signIn(hidden, s.credentials(hidden))
	require.ErrorContains(t, err, "no route to host")
	conn, err := gate.Dial("tcp", hidden.DNSName+":22")
	require.NoError(t, err)
	inner, err := s.signInOver(conn, hidden, s.credentials(hidden))
	require.NoError(t, err)
	assert.Equal(t, "198.18.0.10 49152 198.18.0.11 22\n", inner.must(`echo "$SSH_CONNECTION"`))

	require.NoError(t, s.Hosts().Block(machine.Block{From: "gate", To: "hidden", Port: 2379}))
	require.NoError(t, s.Hosts().Block(machine.Block{From: "gate", To: "hidden", Port: 2380, Drop: true}))
	for address, reason := range map[string]string{
		"198.18.0.11:6443": "Connection refused", "198.18.0.11:2379": "No route to host", "198.18.0.11:2380": "Connection timed out",
		"[2001:db8::b]:22": "Network is unreachable", sshAddress(stranger): "Network is unreachable", "nobody.sandbox.test:22": "Name or service not known",
	} {
		_, err := gate.Dial("tcp", address)
		require.ErrorContains(t, err, reason, address)
	}
	require.NoError(t, s.Hosts().Unblock("hidden"))
	_, err = gate.Dial("tcp", "198.18.0.11:2379")
	require.ErrorContains(t, err, "Connection refused")
	_, err = s.enter(stranger).Dial("tcp", "127.0.0.1:22")
	require.ErrorContains(t, err, "administratively prohibited")
}

func TestNewHostKeysAndNewSystem(t *testing.T) {
	s := newSite(t, "")
	h := s.addHost(machine.HostOptions{Name: "a", Installed: machine.InstalledK3s})
	require.NoError(t, s.Hosts().ChangeHostKey("a"))
	_, err := s.signIn(h, s.credentials(h))
	require.ErrorContains(t, err, "host key mismatch")
	assert.Zero(t, s.hostNow("a").AuthAttempts)
	h = s.hostNow("a")
	s.enter(h).must("[ -d /var/lib/rancher/k3s ]")

	require.NoError(t, s.Hosts().Reinstall("a"))
	assert.NotEqual(t, h.Fingerprint, s.hostNow("a").Fingerprint)
	s.enter(s.hostNow("a")).must("[ ! -e /var/lib/rancher ]")
}

func TestHostsOutlastARestart(t *testing.T) {
	dir := t.TempDir()
	s := newSite(t, dir)
	on, off := s.addHost(machine.HostOptions{Name: "on", User: "ops"}), s.addHost(machine.HostOptions{Name: "off"})
	s.enter(on).must("echo kept >note")
	require.NoError(t, s.Hosts().PowerOff("off"))
	require.NoError(t, s.Close())

	s = newSite(t, dir)
	require.NoError(t, s.Hosts().Resume())
	assert.Equal(t, "kept\nmore\n", s.enter(on).must("echo more >>note; cat note"))
	assert.False(t, s.hostNow("off").Running)
	require.NoError(t, s.Hosts().PowerOn("off"))
	s.enter(off)
	assert.Equal(t, "198.18.0.12", s.addHost(machine.HostOptions{Name: "new"}).Address.String())
}

func TestBadHostOptionsAreRefused(t *testing.T) {
	s := newSite(t, "")
	s.addHost(machine.HostOptions{Name: "taken"})
	for _, options := range []machine.HostOptions{
		{Name: "a"}, {Name: "taken", LAN: "away"}, {Name: "A/b", LAN: "home"}, {Name: "a", LAN: "home", Sudo: "yes"},
		{Name: "a", LAN: "home", AuthorizedKey: "words"}, {Name: "a", LAN: "home", BusyPorts: []uint16{22}},
	} {
		_, err := s.Hosts().Add(options)
		require.Error(t, err, "%+v", options)
	}
	assert.Len(t, s.Hosts().List(""), 1)
}
