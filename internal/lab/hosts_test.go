//go:build linux && lab

package lab

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
)

const (
	// A shell or printf would mangle this one.
	awkwardPassword = `it's "$HOME" \n 100% grün`
	passphrase      = "open sesame"

	printSSHLog = "journalctl --sync; journalctl --unit=ssh --output=cat --no-pager"
)

// journey has a host for each way to get in. None of them can reach the mirror.
type journey struct {
	*site

	bastion, hidden, certified, elderly, worker Host
	signIn                                      map[string]scenario.HostAccess // by host
}

func TestClusterOnExistingHosts(t *testing.T) {
	t.Parallel()
	j := startJourney(t)
	j.stage(t, "a wrong host key is refused", j.refusesWrongKey)
	j.stage(t, "a fingerprint is confirmed", j.confirmsFingerprint)
	j.stage(t, "one host is reached only through a bastion", j.goesThroughBastion)
	j.stage(t, "three servers and a worker", j.builds)
	j.stage(t, "each server's context works", j.hasContexts)
	j.stage(t, "a server's taint is applied, changed and removed", j.changesTaint)
	j.stage(t, "the worker is released", j.releasesWorker)
	j.stage(t, "the worker is reused", func(t *testing.T) {
		j.put(t, j.spec("", "{name: workers, count: 1}"))
		j.settleOn(t, j.serverHosts(), []Host{j.worker})
		j.keepsPodOn(t, j.worker, "second")
	})
	j.stage(t, "deleting the cluster cleans every host", func(t *testing.T) {
		j.deleteCluster(t)
		for _, h := range append(j.serverHosts(), j.worker) {
			j.assertReleased(t, h)
		}
		assert.Equal(t, j.access[j.bastion.Name], j.console(t, j.bastion, printAccess))
		assert.Empty(t, j.console(t, j.bastion, printTraces))
	})
}

func startJourney(t *testing.T) *journey {
	jump, inner, signed, ca := newKey(t, "ecdsa", ""), newKey(t, "ed25519", ""), newKey(t, "ed25519", ""), newKey(t, "ed25519", "")
	locked := newKey(t, "rsa", passphrase)
	s := startSite(t, true,
		HostPlan{Name: "bastion", Offline: true, KeyTypes: []string{"ecdsa"}, User: "jump", NoShell: true, AuthorizedKey: jump.public(t)},
		HostPlan{Name: "hidden", Hidden: true, User: "admin", Sudo: SudoWithoutPassword, AuthorizedKey: inner.public(t)},
		HostPlan{Name: "certified", Offline: true, UserCA: ca.public(t)},
		HostPlan{Name: "elderly", Offline: true, Port: 2222, KeyTypes: []string{"rsa"}, AuthorizedKey: locked.public(t)},
		HostPlan{Name: "worker", Offline: true, User: "deploy", Sudo: SudoWithPassword, Password: awkwardPassword},
	)
	j := &journey{site: s, bastion: s.hosts[0], hidden: s.hosts[1], certified: s.hosts[2], elderly: s.hosts[3], worker: s.hosts[4]}
	j.signIn = map[string]scenario.HostAccess{
		"bastion":   {PrivateKey: jump.private(t)},
		"hidden":    {PrivateKey: inner.private(t), Bastion: "bastion"},
		"certified": {PrivateKey: signed.private(t), Certificate: ca.certify(t, signed, "root")},
		"elderly":   {PrivateKey: locked.private(t), Passphrase: passphrase},
		"worker":    {Password: awkwardPassword, SudoPassword: awkwardPassword},
	}
	// Only from there can kubectl reach every server.
	j.desk = s.lab.namespaceOf(j.bastion).place()
	return j
}

func (j *journey) serverHosts() []Host { return []Host{j.hidden, j.certified, j.elderly} }

func (j *journey) truth(t *testing.T, h Host) scenario.HostRequest {
	return j.request(t, h, j.signIn[h.Name])
}

// spec takes a taint for one of the servers, and a pool.
func (j *journey) spec(taint, pool string) string {
	return fmt.Sprintf("controlPlane: {hosts: [hidden, {name: certified, taints: [%s]}, elderly]}\npools: [%s]\n", taint, pool)
}

// assertNoSignIn waits until sshd has seen k3yard come and go. It names the user of any attempt.
func (j *journey) assertNoSignIn(t *testing.T, h Host) {
	require.NoError(t, scenario.Wait(j.ctx, 100*time.Millisecond, func() error {
		if j.console(t, h, "pgrep --count --exact sshd") != "1\n" {
			return errors.New("sshd still serves a connection")
		}
		return nil
	}))
	log := j.console(t, h, printSSHLog)
	assert.Contains(t, log, "Connection from "+serviceIP.String())
	assert.NotRegexp(t, "Accepted|Failed|authenticating|"+h.User, log)
}

func (j *journey) refusesWrongKey(t *testing.T) {
	j.add(t, j.truth(t, j.certified), "free")
	assert.Regexp(t, `Accepted publickey for root .* ED25519-CERT`, j.console(t, j.certified, printSSHLog))

	request := j.truth(t, j.worker)
	request.HostKey = j.hostKey(t, j.certified)
	host := j.add(t, request, "key-changed")
	assert.Equal(t, j.fingerprint(t, j.certified), host.Fingerprint)
	assert.Equal(t, j.fingerprint(t, j.worker), host.PresentedFingerprint)
	_, err := j.api.PutCluster(j.ctx, trialName, "name: "+trialName+"\naccount: site\ncontrolPlane: {hosts: [worker]}")
	assert.Equal(t, http.StatusUnprocessableEntity, scenario.StatusOf(err))
	require.ErrorContains(t, err, "key")
	j.assertNoSignIn(t, j.worker)

	host, err = j.api.TrustHost(j.ctx, j.account.Name, j.worker.Name, j.fingerprint(t, j.worker))
	require.NoError(t, err)
	require.Equal(t, "free", host.State, "%+v", host)
	assert.Contains(t, j.console(t, j.worker, printSSHLog), "Accepted password for deploy")
}

func (j *journey) confirmsFingerprint(t *testing.T) {
	request := j.truth(t, j.elderly)
	request.HostKey = ""
	assert.Equal(t, j.fingerprint(t, j.elderly), j.add(t, request, "unconfirmed").PresentedFingerprint)
	j.assertNoSignIn(t, j.elderly)

	host, err := j.api.TrustHost(j.ctx, j.account.Name, j.elderly.Name, j.fingerprint(t, j.elderly))
	require.NoError(t, err)
	require.Equal(t, "free", host.State, "%+v", host)
	assert.Equal(t, j.fingerprint(t, j.elderly), host.Fingerprint)
}

func (j *journey) goesThroughBastion(t *testing.T) {
	_, err := j.lab.network.internet.dial(j.ctx, netip.Addr{}, netip.AddrPortFrom(j.hidden.Private, 22))
	require.ErrorIs(t, err, syscall.ENETUNREACH, "from where k3yard runs")

	bastion := j.truth(t, j.bastion)
	bastion.BastionOnly, bastion.PrivateAddress = true, ""
	j.add(t, bastion, "bastion")
	j.add(t, j.truth(t, j.hidden), "free")
	assert.Contains(t, j.console(t, j.hidden, printSSHLog), "Accepted publickey for admin from "+j.bastion.Private.String())
}

func (j *journey) builds(t *testing.T) {
	for _, h := range []Host{j.certified, j.elderly, j.worker} {
		assertDropped(t, j.lab.namespaceOf(h), netip.AddrPortFrom(serviceIP, 80).String())
		assert.Empty(t, j.console(t, h, printTraces), "checks change nothing")
	}
	j.put(t, j.spec("", "{name: workers, hosts: [worker]}"))
	j.settleOn(t, j.serverHosts(), []Host{j.worker})
	j.runsPods(t)
	for _, h := range j.hosts {
		assert.Equal(t, j.access[h.Name], j.console(t, h, printAccess), "keys and users of %s", h.Name)
	}
	j.assertSudoLoggedNoSecret(t)
}

func (j *journey) assertSudoLoggedNoSecret(t *testing.T) {
	const printSudoLog = "journalctl --identifier=sudo --output=cat --no-pager"
	log := j.console(t, j.hidden, printSudoLog) + j.console(t, j.worker, printSudoLog)
	require.Contains(t, log, "admin : PWD=")
	require.Contains(t, log, "deploy : PWD=")
	tokens := strings.Fields(j.console(t, j.hidden, `cd /var/lib/rancher/k3s/server; for file in token agent-token; do sed 's/.*://' $file; echo; done`))
	require.Len(t, tokens, 2)
	for _, secret := range append(tokens, "100% gr", "PRIVATE KEY") {
		assert.NotContains(t, log, secret)
	}
}

func (j *journey) hasContexts(t *testing.T) {
	var reached []string
	for context := range strings.FieldsSeq(j.run(t, "config", "get-contexts", "--output=name")) {
		assert.Len(t, strings.Fields(j.run(t, "--context="+context, "get", "nodes", "--output=name")), 4, context)
		reached = append(reached, j.run(t, "--context="+context, "config", "view", "--minify", "--output=jsonpath={.clusters[0].cluster.server}"))
	}
	var want []string
	for _, address := range []netip.Addr{j.hidden.Private, j.certified.Public, j.elderly.Public} {
		want = append(want, "https://"+netip.AddrPortFrom(address, 6443).String())
	}
	slices.Sort(reached)
	assert.ElementsMatch(t, want, slices.Compact(reached))
}

func (j *journey) changesTaint(t *testing.T) {
	const printTaints = `{range .spec.taints[*]}{.key}={.value}:{.effect} {end}`
	// Every server has this one while there is a worker.
	const reserved = "CriticalAddonsOnly=true:NoExecute"
	for _, taint := range []string{"dedicated=etcd:NoSchedule", "dedicated=storage:PreferNoSchedule", ""} {
		j.put(t, j.spec(taint, "{name: workers, hosts: [worker]}"))
		j.await(t, scenario.Settled)
		assert.ElementsMatch(t, append(strings.Fields(taint), reserved), j.fields(t, "node/certified", printTaints))
		assert.Equal(t, []string{reserved}, j.fields(t, "node/elderly", printTaints))
	}
}

// keepsPodOn leaves a pod running that a drain passes over, so that the uninstaller has to end it.
func (j *journey) keepsPodOn(t *testing.T, h Host, name string) {
	manifest := fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": %[1]q}, "spec": {
		"selector": {"matchLabels": {"app": %[1]q}}, "template": {"metadata": {"labels": {"app": %[1]q}}, "spec": {
		"nodeSelector": {"kubernetes.io/hostname": %[2]q}, "containers": [{"name": "idle", "image": %[3]q, "command": ["sleep", "3600"]}]}}}}`,
		name, h.Name, PodImage)
	file := filepath.Join(t.TempDir(), "daemonset.json")
	require.NoError(t, os.WriteFile(file, []byte(manifest), 0o600))
	j.run(t, "create", "--filename="+file)
	require.NoError(t, scenario.Wait(j.ctx, 500*time.Millisecond, func() error {
		if !slices.Equal(j.fields(t, "daemonset/"+name, "{.status.numberReady}"), []string{"1"}) {
			return errors.New("the pod does not run")
		}
		return nil
	}))
}

func (j *journey) releasesWorker(t *testing.T) {
	j.keepsPodOn(t, j.worker, "first")
	traces := j.console(t, j.worker, printTraces)
	for _, kind := range []string{"file /usr/local/bin/k3s\n", "unit k3s-agent", "process kubelet", "process sleep", "mount /", "link cni0"} {
		require.Contains(t, traces, kind)
	}
	j.put(t, j.spec("", ""))
	j.settleOn(t, j.serverHosts(), nil)
	j.assertReleased(t, j.worker)
}
