package machine_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

const (
	serverDir    = "/var/lib/rancher/k3s/server"
	removeMember = `{"metadata":{"annotations":{"etcd.k3s.cattle.io/remove":"true"}}}`
)

func nodePath(id int64) string { return "/api/v1/nodes/" + name(id) }

func (g *guest) call(method, path, content string) string {
	g.site.Helper()
	status, body, err := g.send(method, path, content)
	require.NoError(g.site, err)
	require.Less(g.site, status, http.StatusMultipleChoices, body)
	return body
}

func (g *guest) deleteNode(id int64) {
	g.site.Helper()
	g.call(http.MethodDelete, nodePath(id), "")
	g.awaitAPI(nodePath(id), http.StatusNotFound, "")
}

func (s *site) members(id int64) (nodes []string) {
	members, err := s.Members(name(id))
	require.NoError(s, err)
	for _, m := range members {
		nodes = append(nodes, m.Node)
	}
	return nodes
}

func (s *site) awaitMembers(id int64, nodes ...string) {
	s.Helper()
	s.eventually(func(c *assert.CollectT) { assert.Equal(c, nodes, s.members(id)) })
}

func (s *site) incidents() (all []string) {
	for _, incident := range s.Incidents() {
		all = append(all, fmt.Sprint(incident.Kind, " ", incident.Node))
	}
	return all
}

type etcdMember struct {
	ID       uint64
	Name     string
	PeerURLs []string
}

func (g *guest) dbInfo() []etcdMember {
	var info struct{ Members []etcdMember }
	require.NoError(g.site, json.Unmarshal([]byte(g.call(http.MethodGet, "/db/info", "")), &info))
	return info.Members
}

func TestDBInfoListsMembersOnlyWithQuorumAndOnlyToInsiders(t *testing.T) {
	s := newSite(t, "")
	first := s.threeServersAndAnAgent()
	members := first.dbInfo()
	require.Len(t, members, 3)
	assert.Regexp(t, `^m2-[0-9a-f]{8}$`, members[1].Name)
	assert.Equal(t, []string{"https://10.0.1.2:2380"}, members[1].PeerURLs)
	first.awaitAPI(nodePath(2), http.StatusOK, `"etcd.k3s.cattle.io/node-name":"`+members[1].Name+`"`)

	for password, status := range map[string]int{"servers": http.StatusOK, "agents": http.StatusUnauthorized} {
		conn, err := s.Dial(t.Context(), 1, netip.Addr{}, netip.AddrPortFrom(private(1), 6443))
		require.NoError(t, err)
		secure := tls.Client(conn, &tls.Config{ServerName: "10.0.1.1", RootCAs: s.cas.Server.Pool(), MinVersion: tls.VersionTLS12})
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://10.0.1.1:6443/db/info", http.NoBody)
		require.NoError(t, err)
		request.SetBasicAuth("server", password)
		require.NoError(t, request.Write(secure))
		line := make([]byte, len("HTTP/1.1 200"))
		_, err = secure.Read(line)
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint("HTTP/1.1 ", status), string(line))
		require.NoError(t, conn.Close())
	}

	require.NoError(t, s.PowerOff(2))
	require.NoError(t, s.PowerOff(3))
	first.awaitAPI("/readyz", http.StatusServiceUnavailable, "")
	assert.Equal(t, []etcdMember{{Name: members[0].Name, PeerURLs: members[0].PeerURLs}}, first.dbInfo())
}

func TestARemovedMemberRejoinsUnlessItsTombstoneStopsIt(t *testing.T) {
	s := newSite(t, "")
	first := s.threeServersAndAnAgent()
	third, old := s.connect(3), first.dbInfo()[2].Name
	third.write("/etc/systemd/system/k3s.service.d/guard.conf", "[Service]\nExecStartPre=/bin/test ! -e "+serverDir+"/db/etcd/tombstone\n")
	third.must("systemctl daemon-reload")

	first.call(http.MethodPatch, nodePath(3), removeMember)
	first.awaitAPI(nodePath(3), http.StatusOK, `"etcd.k3s.cattle.io/removed-node-name":"`+old+`"`)
	third.awaitJournal("k3s", "ExecStartPre process exited")
	assert.Equal(t, []string{"m1", "m2"}, s.members(1))

	third.must("rm /etc/systemd/system/k3s.service.d/guard.conf; systemctl daemon-reload")
	first.awaitAPI(nodePath(3), http.StatusOK, `"etcd.k3s.cattle.io/remove":"false"`)
	assert.NotEqual(t, old, first.dbInfo()[2].Name)
	assert.Empty(t, s.incidents())
}

func TestAFounderRemovedWhileOffFoundsASecondCluster(t *testing.T) {
	s := newSite(t, "")
	s.threeServersAndAnAgent()
	require.NoError(t, s.PowerOff(1))
	s.connect(2).deleteNode(1)
	s.boot(1, "")
	s.awaitMembers(1, "m1")
	assert.Equal(t, 2, s.ClustersFounded())
}

func TestAMemberThatQuorumNeedsIsRemovedOnlyAfterTheDeadOne(t *testing.T) {
	s := newSite(t, "")
	first := s.threeServersAndAnAgent()
	require.NoError(t, s.PowerOff(3))
	first.call(http.MethodDelete, nodePath(2), "")
	first.awaitAPI(nodePath(3), http.StatusOK, "NodeStatusUnknown")
	assert.Len(t, s.members(1), 3)

	first.deleteNode(3)
	s.connect(2).awaitJournal("k3s", "has been removed from the cluster")
	assert.Empty(t, s.incidents())
}

func TestAHandMadeNodeRemovesAMemberThatNeverRegistered(t *testing.T) {
	s := newSite(t, "")
	first := s.found(1, "")
	require.NoError(t, s.Inject(machine.Fault{Kind: machine.NeverRegisters, Match: "m2"}))
	second := s.prepare(2, "server", joinFirst)
	second.must("systemctl start --no-block k3s")
	second.awaitJournal("k3s", "waiting for containerd")
	s.prepare(3, "server", joinFirst).must("systemctl start k3s")
	require.NoError(t, s.Destroy(2))

	for address, left := range []int{3, 2} {
		first.call(http.MethodPost, "/api/v1/nodes", fmt.Sprintf(`{"apiVersion":"v1","kind":"Node","metadata":{"name":"m2",
			"labels":{"node-role.kubernetes.io/etcd":"true"},"annotations":{"etcd.k3s.cattle.io/remove":"true",
			"etcd.k3s.cattle.io/node-name":%q,"etcd.k3s.cattle.io/node-address":"10.0.1.%d"}}}`, first.dbInfo()[1].Name, address+1))
		first.awaitAPI(nodePath(2), http.StatusOK, "removed-node-name")
		assert.Len(t, s.members(1), left, "both the name and the address must match")
		first.deleteNode(2)
	}
}

func TestAnAgentMustReachANewServerAddress(t *testing.T) {
	s := newSite(t, "")
	s.threeServersAndAnAgent()
	agent := s.connect(4)
	agent.configure("server: https://10.0.1.99:6443")
	agent.must("systemctl restart --no-block k3s-agent")
	agent.awaitJournal("k3s-agent", "10.0.1.99")
	assert.Equal(t, 7, agent.status(kubeletHealth))
	agent.configure("server: https://10.0.1.2:6443")
	assert.Equal(t, "ok", agent.must("systemctl restart k3s-agent && "+kubeletHealth))
}
