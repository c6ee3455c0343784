package hosts_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cloud/hosts"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/node"
	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/remote"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/sandboxtest"
	"github.com/k3yard/k3yard/internal/store"
)

const account = "rack"

var pods4, pods6 = netip.MustParsePrefix("10.42.0.0/16"), netip.MustParsePrefix("fd00:42::/56")

// site is an account whose hosts are a sandbox's.
type site struct {
	*testing.T
	*hosts.Provider
	box     *sandboxtest.Server
	db      *meddlingStore
	connect cloud.Connector
}

// meddlingStore lets a test act at the last moment before the provider writes.
type meddlingStore struct {
	*store.Store
	beforeWrite chan func()
}

func (m *meddlingStore) UpdateHost(account, name string, secret *remote.Secret, change func(*inventory.Host) error) (*inventory.Host, error) {
	select {
	case meddle := <-m.beforeWrite:
		meddle()
	default:
	}
	return m.Store.UpdateHost(account, name, secret, change)
}

func newSite(t *testing.T) *site {
	t.Parallel()
	db, err := store.Open(t.TempDir(), "")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	s := &site{T: t, box: sandboxtest.Start(t, 1000), db: &meddlingStore{Store: db, beforeWrite: make(chan func(), 2)}}
	require.NoError(t, db.CreateAccount(s.account(), &cloud.Credentials{}))
	s.connect = hosts.Connector(s.db)
	s.Provider = s.open()
	return s
}

func (s *site) account() *cloud.Account {
	return &cloud.Account{Name: account, Provider: cluster.Hosts, Proxy: s.box.URL}
}

func (s *site) open() *hosts.Provider {
	provider, err := s.connect(*s.account(), cloud.Credentials{})
	require.NoError(s, err)
	return provider.(*hosts.Provider)
}

// add makes a machine and lists it with its key, as far as the edits leave that so.
func (s *site) add(options machine.HostOptions, edits ...func(*store.NewHost)) machine.HostStatus {
	options.LAN = "home"
	m, err := s.box.Hosts().Add(options)
	require.NoError(s, err)
	added := store.NewHost{
		Host:   &inventory.Host{Name: m.Name, Address: m.Address.String(), Port: int(m.Port), User: m.User, HostKey: m.HostKey, AddedAt: time.Now()},
		Secret: remote.Secret{PrivateKey: m.PrivateKey, Certificate: m.Certificate, Password: m.Password},
	}
	for _, edit := range edits {
		edit(&added)
	}
	require.NoError(s, s.db.CreateHosts(account, added))
	return m
}

func withoutKey(n *store.NewHost) { n.Host.HostKey = "" }

// free adds hosts that have passed their checks.
func (s *site) free(names ...string) {
	for _, name := range names {
		s.add(machine.HostOptions{Name: name})
		h := s.check(name)
		require.Equal(s, inventory.StateFree, h.State(), h.Report.Failures())
	}
}

func (s *site) check(name string) *inventory.Host {
	h, err := s.Check(s.Context(), name)
	require.NoError(s, err)
	return h
}

func (s *site) trust(name, fingerprint string) *inventory.Host {
	h, err := s.Confirm(name, fingerprint)
	require.NoError(s, err)
	assert.Empty(s, h.Report.Findings, "what was found before the key was trusted is dropped")
	return s.check(name)
}

func (s *site) stored(name string) *inventory.Host {
	h, err := s.db.Host(account, name)
	require.NoError(s, err)
	return h
}

func (s *site) edit(name string, secret *remote.Secret, change func(*inventory.Host)) {
	_, err := s.db.Store.UpdateHost(account, name, secret, func(h *inventory.Host) error {
		change(h)
		return nil
	})
	require.NoError(s, err)
}

func (s *site) machine(name string) machine.HostStatus {
	m, err := s.box.Hosts().Get(name)
	require.NoError(s, err)
	return m
}

func (s *site) files(name string) map[string]string {
	files, err := s.box.Hosts().Files(name)
	require.NoError(s, err)
	return files
}

func (s *site) run(name, script string) {
	result, err := s.box.Machines().Run(s.Context(), name, script)
	require.NoError(s, err)
	require.Zero(s, result.Status, result.Stderr)
}

func (s *site) offer(name string) cluster.HostOffer {
	catalogue, err := s.Catalogue(s.Context())
	require.NoError(s, err)
	offer, listed := catalogue.Host(name)
	require.True(s, listed)
	return offer
}

// addCluster stores a cluster whose name is its id, with a server on each host.
func (s *site) addCluster(id string, servers ...string) {
	c := &cluster.Cluster{ID: id, CreatedAt: time.Now(), Spec: cluster.Spec{Name: id, Team: cluster.DefaultTeam, Account: account}}
	c.Spec.Network.Pods = pods4.String()
	for _, host := range servers {
		c.Nodes = append(c.Nodes, cluster.Node{Name: host, Host: host, Role: cluster.RoleControlPlane})
	}
	require.NoError(s, s.db.CreateClusters(store.NewCluster{Record: c, Secrets: &pki.Secrets{}}))
}

func (s *site) changeCluster(id string, change func(*cluster.Cluster)) {
	_, _, err := s.db.UpdateCluster(id, func(c *cluster.Cluster) error {
		change(c)
		return nil
	})
	require.NoError(s, err)
}

// order asks for a server of the cluster shop, whose peers are servers too.
func order(host string, peers ...string) cloud.MachineOrder {
	o := cloud.MachineOrder{Order: cloud.Order{Name: host, Owner: "shop"}, Role: cluster.RoleControlPlane, Host: host, Ranges: []netip.Prefix{pods4}}
	for _, peer := range peers {
		o.Peers = append(o.Peers, cloud.Peer{Host: peer, Role: cluster.RoleControlPlane})
	}
	return o
}

func (s *site) claim(o cloud.MachineOrder) cloud.Resource {
	lent, err := s.CreateMachine(s.Context(), o)
	require.NoError(s, err)
	return lent
}

func (s *site) refusal(o cloud.MachineOrder) *cloud.StuckError {
	_, err := s.CreateMachine(s.Context(), o)
	var stuck *cloud.StuckError
	require.ErrorAs(s, err, &stuck)
	return stuck
}

// install claims a host, puts k3s there as the engine does, and gives it a local volume.
func (s *site) install(host string) cloud.Resource {
	lent := s.claim(order(host))
	target, err := s.Access(lent.ID, remote.Target{})
	require.NoError(s, err)
	route, err := s.account().Route()
	require.NoError(s, err)
	conn, err := remote.Connect(s.Context(), route, target)
	require.NoError(s, err)
	defer conn.Close()

	server, supply := &cluster.Node{Role: cluster.RoleControlPlane}, node.Supply{Mirror: s.box.Mirror()}
	commands := []node.Command{node.K3s.Reserve(lent.ID)}
	for _, file := range supply.Files(server, "v1.36.1+k3s1") {
		commands = append(commands, file.Write())
	}
	for _, command := range append(commands, supply.Install(server, clustertest.Version), node.Command{Script: "mkdir -p " + volume + " && echo rows >" + volume + "/table"}) {
		_, err := conn.Run(s.Context(), command.Script, command.Input)
		require.NoError(s, err)
	}
	require.Contains(s, s.files(host), k3s)
	return lent
}

const (
	k3s    = "/usr/local/bin/k3s"
	volume = "/var/lib/rancher/k3s/storage/pvc-1"
)

func checksWith(h *inventory.Host, verdict inventory.Verdict) []string {
	var names []string
	for _, f := range h.Report.Findings {
		if f.Verdict == verdict {
			names = append(names, f.Check)
		}
	}
	return names
}

func finding(t *testing.T, h *inventory.Host, check string) inventory.Finding {
	for _, f := range h.Report.Findings {
		if f.Check == check {
			return f
		}
	}
	require.Failf(t, "no such finding", "%s is not among %v", check, h.Report.Findings)
	return inventory.Finding{}
}
