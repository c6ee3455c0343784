package node_test

import (
	"fmt"
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/golden"
	"github.com/k3yard/k3yard/internal/node"
)

const (
	onRKE2                      = "kubernetes: {distribution: rke2}\n"
	rke2Version cluster.Version = "v1.36.5+rke2r1"
)

// assertRKE2Golden also checks that the scripts parse, and that nothing of k3s is named.
func assertRKE2Golden(t *testing.T, name string, files []node.File) {
	t.Helper()
	for _, file := range files {
		if path.Ext(file.Path) == ".sh" {
			_, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(string(file.Content)), file.Path)
			require.NoError(t, err)
		}
	}
	assert.NotContains(t, listing(files), "k3s")
	golden.Equal(t, "rke2-"+name, listing(files))
}

func rke2Files(t *testing.T, keys string, n *cluster.Node, join netip.Addr) []node.File {
	t.Helper()
	record := clustertest.Cluster(t, onRKE2+keys)
	record.Founder, record.Founded = server().Name, join.IsValid()
	files, err := node.Files(record, n, secrets, join, nil)
	require.NoError(t, err)
	return files
}

func TestRKE2Files(t *testing.T) {
	const bare = "addons: {hcloud-ccm: {enabled: false}, hcloud-csi: {enabled: false}, metrics-server: {enabled: false}}\nnetwork: {cni: {plugin: cilium}}"
	assertRKE2Golden(t, "files-founder", rke2Files(t, "", server(), netip.Addr{}))
	assertRKE2Golden(t, "files-joiner-bare", rke2Files(t, bare, server(), ip("10.0.0.3")))
	assertRKE2Golden(t, "files-agent", rke2Files(t, "pools: [{name: web}]\nregistries: {embedded: true}", worker(), ip("10.0.0.3")))
}

func pluginConfig(t *testing.T, keys string) string {
	files := rke2Files(t, keys, server(), netip.Addr{})
	return listing(slices.DeleteFunc(files, func(f node.File) bool { return !strings.Contains(f.Path, "/manifests/") }))
}

func TestRKE2sPluginsStayOnTheNodesNetworkAndWithinItsMTU(t *testing.T) {
	var all []node.File
	for _, keys := range []string{
		"network: {cni: {wireguard: true}, range: 172.16.8.0/22}", "network: {cni: {plugin: flannel}}", "network: {cni: {plugin: calico}}",
		"provider: gce", "provider: azure\nnetwork: {cni: {plugin: flannel}}",
		"provider: hosts\nnetwork: {cni: {plugin: calico}, pods: '10.42.0.0/16,fd00:42::/56'}",
	} {
		all = append(all, node.File{Path: strings.ReplaceAll(keys, "\n", ", "), Content: []byte(pluginConfig(t, keys))})
	}
	assertRKE2Golden(t, "plugins", all)
}

func TestCanalsPatternMatchesTheNodeRangeAndNothingBesideIt(t *testing.T) {
	for _, text := range []string{"10.0.0.0/16", "10.64.0.0/10", "172.16.8.0/22", "192.168.1.0/24"} {
		whole := netip.MustParsePrefix(text)
		_, rest, _ := strings.Cut(pluginConfig(t, "network: {range: "+text+"}"), "regexIface: ")
		pattern := regexp.MustCompile(strings.Fields(rest)[0])
		for place := range 3 {
			for octet := range 256 {
				octets := whole.Addr().As4()
				octets[place] = byte(octet)
				address := netip.AddrFrom4(octets)
				require.Equal(t, whole.Contains(address), pattern.MatchString(address.String()), "%s in %s", address, whole)
			}
		}
	}
}

func TestRKE2UserDataAndInstallers(t *testing.T) {
	c := clustertest.Cluster(t, onRKE2+behindNAT+burst)
	data, err := node.AutoscaledUserData(c, c.Spec.AutoscaledGroups()[0], node.Given{Release: rke2Version}, ip("10.0.0.3"), "", cluster.HostNeeds{}, secrets)
	require.NoError(t, err)
	golden.Equal(t, "rke2-user-data-autoscaled", outline(t, data))
	assert.NotRegexp(t, "rancher/k3s|k3s-agent|K3S_", data)
	assert.Empty(t, node.CheckUserData(&c.Spec, ""))

	host := &cluster.Node{Host: "a", Arch: cluster.ArchArm, Role: cluster.RoleWorker}
	assertRKE2Golden(t, "install-mirrored", node.Supply{Mirror: "https://mirror.example", Plugin: cluster.Canal}.Files(host, rke2Version))
	uploaded := node.Supply{Upload: true, Plugin: cluster.Cilium}.Files(host, rke2Version)
	assertRKE2Golden(t, "install-uploaded", uploaded[len(uploaded)-2:])
}

func TestRKE2Commands(t *testing.T) {
	d, control, agent := node.RKE2, cluster.RoleControlPlane, cluster.RoleWorker
	owner, _ := d.CheckOwner(&cluster.Node{MachineID: "id"})
	commands := map[string]node.Command{
		"start server": d.Start(control), "restart agent": d.Restart(agent), "stop server": d.Stop(control), "stop agent": d.Stop(agent),
		"print installed": d.PrintInstalled(agent), "install": node.Supply{}.Install(&cluster.Node{Milestone: cluster.Joined}, rke2Version),
		"rotate": d.RotateCertificates(control), "check up": d.CheckUp(control), "check running": d.CheckRunning(control), "log": d.ServiceLog(agent),
		"save snapshot": d.SaveSnapshot("name"), "read snapshot": d.ReadSnapshot("file"), "delete snapshot": d.DeleteSnapshot("file"),
		"stage own snapshot": d.StageOwnSnapshot("file"), "reset etcd": d.ResetEtcd("file"), "wipe etcd": d.WipeEtcd(), "check etcd data": d.CheckEtcdData(),
		"check owner": owner, "uninstall": d.Uninstall("id", "kept"), "read given": d.ReadGiven(),
	}
	var scripts []node.File
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		scripts = append(scripts, node.File{Path: name + ".sh", Content: []byte(commands[name].Script + "\n")})
	}
	assertRKE2Golden(t, "commands", scripts)
}

func TestRKE2IsReservedAndUninstalledOnlyAsItsOwnersOwn(t *testing.T) {
	for _, trace := range []string{"/etc/rancher/rke2/config.yaml", "/usr/local/bin/k3s", "/var/lib/rancher/rke2/server/token", "/etc/cni/net.d/podman.conflist", "/opt/cni/bin/bridge"} {
		d := newDisk(t, trace)
		_, err := d.run(node.RKE2.Reserve("mine"))
		require.EqualError(t, err, fmt.Sprint("exit status ", node.Occupied), trace)
		d.must(node.RKE2.Uninstall("mine", ""))
		assert.Equal(t, []string{trace}, d.files())
	}

	const earlier = "/etc/rancher/rke2/registries.yaml"
	d := newDisk(t, earlier)
	d.must(node.RKE2.Reserve("mine"))
	// An installation that was cut short has no uninstaller.
	d.put("/usr/local/bin/rke2", "")
	d.put("/var/lib/rancher/rke2/agent/images/core.tar.zst", "")
	d.must(node.RKE2.Uninstall("mine", "shop"))
	assert.Equal(t, []string{earlier}, d.files())
	d.must(node.RKE2.Reserve("next"))
}

func TestAnAgentWhoseKubeletNeverCameUpStillNeedsTheToken(t *testing.T) {
	d := newDisk(t, "/var/lib/rancher/rke2/agent/client-kubelet.crt")
	d.put("/tools/curl", "#!/bin/sh\nexit 7\n")
	_, err := d.run(node.RKE2.CheckAdmitted(worker()))
	require.Error(t, err)
	d.put("/tools/curl", "#!/bin/sh\n")
	d.must(node.RKE2.CheckAdmitted(worker()))
}

func TestStoppingAnRKE2ServerEndsTheAPIThatOutlivesItsUnit(t *testing.T) {
	s := newSite(t, onRKE2)
	s.record.Version = rke2Version
	g := s.order("control", cluster.RoleControlPlane, "10.0.0.2", "ubuntu-24.04")
	g.run(node.AwaitCloudInit())
	assert.Equal(t, rke2Version, node.ParseVersion(g.run(node.RKE2.PrintInstalled(g.Role))))
	for _, script := range []string{"systemctl is-enabled rke2-server", "systemctl is-active rke2-server", "systemctl start k3s"} {
		_, err := g.try(node.Command{Script: script})
		require.Error(t, err, script)
	}
	listening := func() (ports []string) {
		for _, port := range []string{"6443", "9345"} {
			if conn, err := g.client.DialContext(t.Context(), "tcp", "127.0.0.1:"+port); err == nil {
				ports = append(ports, port)
				require.NoError(t, conn.Close())
			}
		}
		return ports
	}
	g.found()
	assert.Equal(t, []string{"6443", "9345"}, listening())

	joiner := s.order("web", cluster.RoleWorker, "10.0.0.3", "ubuntu-24.04")
	joiner.run(node.AwaitCloudInit())
	joiner.run(node.File{Path: node.RKE2.ConfigFile(), Content: []byte("server: https://10.0.0.2:6443\ntoken: " + s.secrets.AgentToken())}.Write())
	joiner.sh("systemctl start --no-block rke2-agent")
	joiner.await(node.Command{Script: "journalctl -u rke2-agent --no-pager -o cat | grep '401 Unauthorized'"})

	g.sh("systemctl stop rke2-server")
	assert.Equal(t, []string{"6443"}, listening())
	g.run(node.RKE2.Stop(g.Role))
	assert.Empty(t, listening())
}
