//go:build linux && lab

package lab

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const (
	// printAccess changes with anything that decides who gets in, or what the host proves.
	printAccess = `find /etc/ssh /etc/sudoers /etc/sudoers.d /etc/shadow /root/.ssh /home/*/.ssh -type f 2>/dev/null | sort | xargs sha256sum`

	// printTraces has a line for each thing that an installation leaves, by its kind.
	// k3s's own uninstaller leaves folders such as /etc/rancher/node, which have to be empty.
	printTraces = `
find /etc /home /root /run /tmp /usr/local /var -xdev '(' -name '*k3s*' -o -name '*k3yard*' -o -name kubelet -o -name kubectl \
	-o -path /var/lib/cni -o -path '*/rancher/*' ! -type d ')' -prune -printf 'file %p\n'
systemctl list-units --all --plain --no-legend 'k3s*' 'k3yard*' | sed 's/^/unit /'
ps -e -o comm= | grep -E '^(k3s|kube|etcd|containerd|sleep)' | sed 's/^/process /'
findmnt --list --noheadings --output TARGET | grep -E 'k3s|kubelet|cni' | sed 's/^/mount /'
ip -brief link | grep -E '^(cni|veth)' | sed 's/^/link /'`
)

// site is a trial on hosts that exist already.
type site struct {
	*trial

	hosts  []Host
	access map[string]string // by host, before k3yard heard of it
}

func startSite(t *testing.T, upload bool, plans ...HostPlan) *site {
	ctx := testContext(t)
	l := startLab(ctx, t)
	s := &site{trial: &trial{ctx: ctx, lab: l, account: scenario.Account{Name: "site"}, desk: l.Place()}, access: map[string]string{}}
	var err error
	s.hosts, err = l.AddHosts(ctx, plans...)
	require.NoError(t, err)
	for _, h := range s.hosts {
		s.access[h.Name] = s.console(t, h, printAccess)
		require.Contains(t, s.access[h.Name], "authorized_keys")
		require.Contains(t, s.access[h.Name], "ssh_host_")
		require.Empty(t, s.console(t, h, printTraces))
	}
	s.api = startDashboard(ctx, t, l).Client
	require.NoError(t, s.api.AddHostsAccount(ctx, scenario.HostsAccount{Name: s.account.Name, Mirror: l.Mirror(), Upload: upload}))
	return s
}

func (s *site) console(t *testing.T, h Host, script string) string {
	output, err := s.lab.Shell(h.Name, script)
	require.NoError(t, err)
	return output
}

// hostKey is the first of a host's public keys.
func (s *site) hostKey(t *testing.T, h Host) string {
	return s.console(t, h, "cat /etc/ssh/ssh_host_"+h.KeyTypes[0]+"_key.pub")
}

func (s *site) fingerprint(t *testing.T, h Host) string {
	return strings.Fields(s.console(t, h, "ssh-keygen -l -f /etc/ssh/ssh_host_"+h.KeyTypes[0]+"_key.pub"))[1]
}

// request describes a host truthfully, with its key.
func (s *site) request(t *testing.T, h Host, access scenario.HostAccess) scenario.HostRequest {
	access.Port, access.User = h.Port, h.User
	request := scenario.HostRequest{HostAccess: access, Name: h.Name, Address: cmp.Or(h.Public, h.Private).String(), HostKey: s.hostKey(t, h)}
	if !h.Hidden {
		request.PrivateAddress = h.Private.String()
	}
	return request
}

// add lists a host, which must be in that state once it is checked.
func (s *site) add(t *testing.T, request scenario.HostRequest, state string) scenario.Host {
	_, err := s.api.AddHost(s.ctx, s.account.Name, request)
	require.NoError(t, err)
	return s.check(t, request.Name, state)
}

func (s *site) check(t *testing.T, name, state string) scenario.Host {
	host, err := s.api.CheckHost(s.ctx, s.account.Name, name)
	require.NoError(t, err)
	require.Equal(t, state, host.State, "%+v", host)
	return host
}

func (s *site) listed(t *testing.T, h Host) scenario.Host {
	host, err := s.api.Host(s.ctx, s.account.Name, h.Name)
	require.NoError(t, err)
	return host
}

// settleOn waits for a Ready cluster with exactly these hosts, each under its own name.
func (s *site) settleOn(t *testing.T, servers, workers []Host) {
	s.settleNodes(t, len(servers), len(workers))
	assert.ElementsMatch(t, hostNames(servers), namesOf(s.servers()))
	assert.ElementsMatch(t, hostNames(workers), namesOf(s.workers()))
	for _, h := range slices.Concat(servers, workers) {
		listed := s.listed(t, h)
		assert.Equal(t, []string{"in-use", trialName, h.Name}, []string{listed.State, listed.Cluster, listed.Node})
		assert.Contains(t, s.nodeAddresses(t, h), h.Private.String())
	}
}

func (s *site) nodeAddresses(t *testing.T, h Host) []string {
	return s.fields(t, "node/"+h.Name, `{.status.addresses[?(@.type=="InternalIP")].address}`)
}

// assertReleased finds a host as it was before k3yard came, and free for another cluster.
func (s *site) assertReleased(t *testing.T, h Host) {
	assert.Empty(t, s.console(t, h, printTraces), "left on %s", h.Name)
	assert.Equal(t, s.access[h.Name], s.console(t, h, printAccess), "keys and users of %s", h.Name)
	assert.Equal(t, "free", s.listed(t, h).State, h.Name)
	s.check(t, h.Name, "free")
}

func (s *site) deleteCluster(t *testing.T) {
	require.NoError(t, s.api.DeleteCluster(s.ctx, trialName))
	require.NoError(t, s.api.WaitGone(s.ctx, trialName))
}

func hostNames(hosts []Host) (names []string) {
	for _, h := range hosts {
		names = append(names, h.Name)
	}
	return names
}

// sshKey is the path of a private key that OpenSSH's own ssh-keygen made.
type sshKey string

func newKey(t *testing.T, keyType, passphrase string) sshKey {
	path := filepath.Join(t.TempDir(), "key")
	_, err := run("", "ssh-keygen", "-q", "-t", keyType, "-N", passphrase, "-C", "lab", "-f", path)
	require.NoError(t, err)
	return sshKey(path)
}

func (k sshKey) read(t *testing.T, suffix string) string {
	text, err := os.ReadFile(string(k) + suffix)
	require.NoError(t, err)
	return string(text)
}

func (k sshKey) private(t *testing.T) string { return k.read(t, "") }
func (k sshKey) public(t *testing.T) string  { return k.read(t, ".pub") }

// certify returns a certificate that lets the other key in as that user.
func (k sshKey) certify(t *testing.T, other sshKey, user string) string {
	_, err := run("", "ssh-keygen", "-q", "-s", string(k), "-I", "lab", "-n", user, "-V", "-5m:+1d", string(other)+".pub")
	require.NoError(t, err)
	return other.read(t, "-cert.pub")
}
