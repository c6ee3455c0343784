package machine_test

import (
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/sandbox/k3sconfig"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

const imagesFile = "/var/lib/rancher/k3s/agent/images/k3s-airgap-images-amd64.tar.zst"

// upload installs k3s without the internet, and does not start it.
func (g *guest) upload(role, config string) {
	g.site.Helper()
	g.write("/usr/local/bin/k3s", string(machine.Binary(version, "amd64")))
	g.write("/tmp/install.sh", machine.Installer)
	g.must("chmod 755 /usr/local/bin/k3s; INSTALL_K3S_SKIP_DOWNLOAD=true INSTALL_K3S_SKIP_ENABLE=true sh /tmp/install.sh " + role)
	g.write(k3sconfig.File, "token: secret\n"+config)
}

func (g *guest) prepareFounder(config string) {
	g.site.Helper()
	g.upload("server", "cluster-init: true\n"+config)
	for path, content := range g.site.cas.Files() {
		g.write(path, string(content))
	}
}

func TestClosedHostNeedsTheImagesOfItsRelease(t *testing.T) {
	s := newSite(t, "")
	g := s.enter(s.addHost(machine.HostOptions{Name: "m1", NoInternet: true}))
	assert.Equal(t, 6, g.status("curl -sf "+baseURL+"/mirror/k3s/install.sh"))
	g.prepareFounder("")
	g.write(imagesFile, string(machine.Images("v1.36.4+k3s1", "amd64")))
	g.must("systemctl start --no-block k3s")
	g.awaitJournal("k3s", "failed to pull image")
	g.awaitAPI("/api/v1/nodes/m1", http.StatusNotFound, "")

	g.write(imagesFile, string(machine.Images(version, "amd64")))
	g.awaitReady(1)
}

func TestK3sFailsOnAnUnfitHost(t *testing.T) {
	s := newSite(t, "")
	for problem, options := range map[string]machine.HostOptions{
		"cgroup v1":     {Name: "old", Cgroups: machine.CgroupsV1},
		"memory cgroup": {Name: "small", Cgroups: machine.CgroupsNoMemory},
		":10250: bind":  {Name: "busy", BusyPorts: []uint16{10250}},
		"flannel.1":     {Name: "overlaid", BusyUDPPorts: []uint16{8472}},
	} {
		g := s.enter(s.addHost(options))
		g.prepareFounder("")
		g.must("systemctl start --no-block k3s")
		g.awaitJournal("k3s", problem)
	}
}

func TestDualStackClusterWantsBothAddressesOfAnAgent(t *testing.T) {
	s := newSite(t, "")
	server := s.enter(s.addHost(machine.HostOptions{Name: "m1", Family: machine.DualStack, Aliases: []string{"api"}}))
	agent := s.enter(s.addHost(machine.HostOptions{Name: "m2", Family: machine.DualStack}))
	server.prepareFounder("cluster-cidr: 10.42.0.0/16,fd00:42::/56\nservice-cidr: 10.43.0.0/16,fd00:43::/112\ntls-san: [api.sandbox.test]\n")
	server.must("systemctl start k3s")
	agent.upload("agent", "server: https://api.sandbox.test:6443\nnode-ip: 198.18.0.11\n")
	agent.must("systemctl start --no-block k3s-agent")
	agent.awaitJournal("k3s-agent", "must share the same IP version")

	agent.write(k3sconfig.File+".d/both.yaml", "node-ip: 198.18.0.11,2001:db8::b\n")
	agent.must("systemctl restart k3s-agent")
	server.awaitAPI("/api/v1/nodes/m2", http.StatusOK, `{"type":"InternalIP","address":"2001:db8::b"}`)
}

func TestUninstalledHostKeepsOnlyItsNodePasswordAndJoinsAgain(t *testing.T) {
	s := newSite(t, "")
	server, g := s.enter(s.addHost(machine.HostOptions{Name: "m1"})), s.enter(s.addHost(machine.HostOptions{Name: "m2"}))
	server.prepareFounder("")
	server.must("systemctl start k3s")
	before, err := s.Hosts().Files("m2")
	require.NoError(t, err)
	const join = "server: https://198.18.0.10:6443\n"
	g.upload("agent", join)
	g.write("/etc/rancher/node/password", "first\n")
	g.must("systemctl enable --now k3s-agent; /usr/local/bin/k3s-agent-uninstall.sh")
	after, err := s.Hosts().Files("m2")
	require.NoError(t, err)
	maps.DeleteFunc(after, func(path, sum string) bool { return before[path] == sum })
	assert.Equal(t, []string{"/etc/rancher/node/password"}, slices.Collect(maps.Keys(after)))
	assert.NotContains(t, g.must("ss -Hlntu"), "10250")

	g.upload("server", join)
	g.write("/etc/rancher/node/password", "second\n")
	g.must("systemctl start --no-block k3s")
	g.awaitJournal("k3s", "Node password rejected")
	g.write("/etc/rancher/node/password", "first")
	g.must("systemctl restart k3s")
	server.awaitAPI("/api/v1/nodes/m2", http.StatusOK, "node-role.kubernetes.io/etcd")
}

func TestLocalVolumeIsAFolderOnItsNode(t *testing.T) {
	s := newSite(t, "")
	g := s.enter(s.addHost(machine.HostOptions{Name: "m1"}))
	g.prepareFounder("")
	g.must("systemctl start k3s")
	call := func(method, path, body string) {
		status, reply, err := g.send(method, "/api/v1/namespaces/default/"+path, body)
		require.NoError(t, err)
		require.Less(t, status, http.StatusMultipleChoices, reply)
	}
	call(http.MethodPost, "persistentvolumeclaims", `{"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}`)
	call(http.MethodPost, "pods", `{"metadata": {"name": "db"}, "spec": {"containers": [{"name": "db", "image": "db"}],
		"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}}`)
	const folder = "/var/lib/rancher/k3s/storage/pvc-*_default_data"
	g.awaitAPI("/api/v1/namespaces/default/persistentvolumeclaims/data", http.StatusOK, "Bound")
	g.must("[ -d " + folder + " ]")

	call(http.MethodDelete, "pods/db", "")
	call(http.MethodDelete, "persistentvolumeclaims/data", "")
	s.eventually(func(c *assert.CollectT) { assert.Equal(c, 1, g.status("[ -d "+folder+" ]")) })
}
