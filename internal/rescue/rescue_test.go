package rescue

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/k3yard/k3yard/internal/cloud"
	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/inventory"
	"github.com/k3yard/k3yard/internal/pki"
)

// records holds one cluster's.
type records struct {
	t       *testing.T
	cluster *cluster.Cluster
	account cloud.Account
	secrets *pki.Secrets
	hosts   []*inventory.Host
}

func (r *records) Account(string) (*cloud.Account, error)      { return &r.account, nil }
func (r *records) ClusterSecrets(string) (*pki.Secrets, error) { return r.secrets, nil }
func (r *records) Hosts(string) ([]*inventory.Host, error)     { return r.hosts, nil }

func newRecords(t *testing.T, provider cluster.ProviderName) *records {
	secrets, err := pki.NewSecrets("shop")
	require.NoError(t, err)
	return &records{t: t, secrets: secrets, cluster: &cluster.Cluster{ID: "k7x2m9q4w1e8r5t3", Spec: cluster.Spec{Name: "shop", Provider: provider}}}
}

func (r *records) addNode(name string, role cluster.Role) *cluster.Node {
	r.cluster.Nodes = append(r.cluster.Nodes, cluster.Node{
		Name: name, Role: role, MachineID: name, Milestone: cluster.Joined, HostKeys: []string{r.secrets.FirstHostKey(name).Public()},
		PublicIP: netip.MustParseAddr("192.0.2.7"), PrivateIP: netip.MustParseAddr("10.0.0.2"),
	})
	return r.cluster.Node(name)
}

func (r *records) addHost(h inventory.Host) {
	h.HostKey, h.Lease = r.secrets.FirstHostKey(h.Name).Public(), &inventory.Lease{ID: h.Name}
	if r.hosts = append(r.hosts, &h); !h.BastionOnly {
		r.addNode(h.Name, cluster.RoleControlPlane).Host = h.Name
	}
}

func (r *records) kit() *Kit {
	k, err := Gather(r, r.cluster)
	require.NoError(r.t, err)
	return k
}

func (r *records) folder() string {
	dir, err := r.kit().write(filepath.Join(r.t.TempDir(), "it's 100% mine"), access{user: "u", expires: time.Now().Add(time.Hour), port: 1234, program: "/opt/my 100%/k3yard"})
	require.NoError(r.t, err)
	return dir
}

// settings are what OpenSSH makes of the files. With -G it connects to nothing.
func settings(t *testing.T, dir, alias string) map[string]string {
	cmd := exec.CommandContext(t.Context(), "ssh", "-F", configFile, "-G", alias)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	all := map[string]string{}
	for line := range strings.Lines(string(output)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		all[keyword] = value
	}
	return all
}

func read(t *testing.T, dir, name string) string {
	content, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(content)
}

func TestEachCloudHasItsUserAndAnAdminForAsLongAsAsked(t *testing.T) {
	for provider, user := range map[cluster.ProviderName]string{cluster.Hetzner: "root", cluster.Azure: "ubuntu", cluster.GCE: "ubuntu"} {
		r := newRecords(t, provider)
		r.cluster.Spec.Network.Allow.API = []string{"0.0.0.0/0"}
		r.addNode("one", cluster.RoleControlPlane)
		dir := r.folder()
		got := settings(t, dir, "one")
		assert.Equal(t, []string{user, "192.0.2.7", "one", "true"}, []string{got["user"], got["hostname"], got["hostkeyalias"], got["stricthostkeychecking"]})

		file, err := clientcmd.LoadFromFile(filepath.Join(dir, kubeconfigFile))
		require.NoError(t, err)
		assert.Equal(t, "https://192.0.2.7:6443", file.Clusters[file.CurrentContext].Server)
		assert.Equal(t, "https://127.0.0.1:1234", file.Clusters["shop.tunnel"].Server)
		pair, err := tls.X509KeyPair(file.AuthInfos[file.CurrentContext].ClientCertificateData, file.AuthInfos[file.CurrentContext].ClientKeyData)
		require.NoError(t, err)
		assert.WithinDuration(t, time.Now().Add(time.Hour), pair.Leaf.NotAfter, time.Minute)
	}
}

func TestNamesAndAddressesStayText(t *testing.T) {
	r := newRecords(t, cluster.Hosts)
	r.account.Proxy = "http://proxy.example:3128/$(reboot)"
	r.addHost(inventory.Host{Name: "gate", Address: "2001:db8::1", Port: 2222, User: `CORP\jump$`, BastionOnly: true})
	r.addHost(inventory.Host{Name: "inner", Address: "inner.example", Port: 22, User: `ann@CORP\\x`, Bastion: "gate"})
	r.addHost(inventory.Host{Name: "lines", Address: "a.example", Port: 22, User: "root\n  LocalCommand reboot"})
	r.addHost(inventory.Host{Name: "tokens", Address: "%h`reboot`", Port: 22, User: "root"})
	r.addHost(inventory.Host{Name: "*", Address: "a.example", Port: 22, User: "root"})
	dir := r.folder()

	gate, inner := settings(t, dir, "bastion_gate"), settings(t, dir, "inner")
	assert.Equal(t, []string{`CORP\jump$`, "2001:db8::1", "2222"}, []string{gate["user"], gate["hostname"], gate["port"]})
	assert.Equal(t, `'/opt/my 100%%/k3yard' rescue-proxy http://proxy.example:3128 '%h' '%p'`, gate["proxycommand"])
	assert.Equal(t, []string{`ann@CORP\\x`, "bastion_gate", ""}, []string{inner["user"], inner["proxyjump"], inner["proxycommand"]})
	assert.NotContains(t, read(t, dir, configFile), "reboot")
	assert.Equal(t, 3, strings.Count(read(t, dir, readmeFile), "that OpenSSH's files cannot hold"))
	assert.Equal(t, 2, strings.Count(read(t, dir, knownHostsFile), "\n"))
}

func TestNodesWithoutAWayInAreNamed(t *testing.T) {
	r := newRecords(t, cluster.Azure)
	r.addNode("linux", cluster.RoleWorker)
	r.addNode("fresh", cluster.RoleWorker).HostKeys = nil
	r.addNode("lost", cluster.RoleWorker).Gone = true
	r.addNode("win", cluster.RoleWorker).Image = "windows-2022"
	dir := r.folder()
	for _, part := range []string{"ssh -F ssh_config linux", "fresh has no host key", "lost has no machine", "win runs Windows", "no server had come up"} {
		assert.Contains(t, read(t, dir, readmeFile), part)
	}
	assert.Contains(t, read(t, dir, passwordsFile), r.secrets.WindowsPassword())
	assert.NoFileExists(t, filepath.Join(dir, kubeconfigFile))
}

func unpack(t *testing.T, archive []byte) map[string]string {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	require.NoError(t, err)
	files := map[string]string{}
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		assert.Zero(t, header.Mode&0o077, header.Name)
		content, err := io.ReadAll(entries)
		require.NoError(t, err)
		if header.Typeflag == tar.TypeReg {
			files[strings.TrimPrefix(header.Name, "shop-export/")] = string(content)
		}
	}
}

func TestWorkersAloneGetSSHAndNothingOfAControlPlane(t *testing.T) {
	r := newRecords(t, cluster.Hetzner)
	r.cluster.Spec.ControlPlane.External = &cluster.External{Endpoint: "https://api.example:6443"}
	r.addNode("one", cluster.RoleWorker)
	archive, err := r.kit().Export("ann@example.com", time.Now())
	require.NoError(t, err)
	files := unpack(t, archive)
	assert.ElementsMatch(t, []string{"README.txt", "spec.yaml", "outputs.json", "ssh_config", "known_hosts", "id_ed25519"}, slices.Collect(maps.Keys(files)))
	assert.Contains(t, files[readmeFile], "someone else runs the control plane, at api.example:6443")
	_, err = r.kit().listen(t.Context(), 0)
	require.ErrorContains(t, err, "someone else runs the control plane")
}

func TestAnExportOfRKE2HasItsAuthoritiesAndItsPaths(t *testing.T) {
	r := newRecords(t, cluster.Hetzner)
	r.cluster.Spec.Kubernetes.Distribution, r.cluster.Version = cluster.RKE2, "v1.36.5+rke2r1"
	r.addNode("one", cluster.RoleControlPlane)
	archive, err := r.kit().Export("ann@example.com", time.Now())
	require.NoError(t, err)
	files := unpack(t, archive)
	for name, ca := range map[string]pki.Pair{"server-ca": r.secrets.ServerCA, "client-ca": r.secrets.ClientCA, "request-header-ca": r.secrets.RequestHeaderCA} {
		assert.Equal(t, string(ca.Cert), files["tls/"+name+".crt"])
		assert.Equal(t, string(ca.Key), files["tls/"+name+".key"])
	}
	assert.Contains(t, files[readmeFile], "/etc/rancher/rke2")
	assert.NotContains(t, files[readmeFile], "k3s")
}

func TestNothingThatIsThereIsOverwritten(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("shop-rescue", 0o700))
	require.NoError(t, os.WriteFile("shop-rescue/kubeconfig", []byte("mine"), 0o600))
	require.ErrorContains(t, makeFolder("shop-rescue"), "is not empty")
	require.ErrorContains(t, SaveArchive("shop-rescue/kubeconfig", nil), "is not overwritten")
	next, err := newFolder("shop-rescue")
	require.NoError(t, err)
	assert.Equal(t, "shop-rescue-2", next)
	assert.Equal(t, "mine", read(t, "shop-rescue", "kubeconfig"))

	require.ErrorIs(t, SaveArchive("refused", func() ([]byte, error) { return nil, io.EOF }), io.EOF)
	assert.NoFileExists(t, "refused")
}

func TestAProxyWithTLSIsTrustedByTheAccountsAuthority(t *testing.T) {
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if assert.NoError(t, err) {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\nhere is "+r.Host)
			_ = conn.Close()
		}
	}))
	defer proxy.Close()
	r := newRecords(t, cluster.Hetzner)
	r.account.Proxy, r.account.CA = proxy.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}))
	r.addNode("one", cluster.RoleControlPlane)
	dir := r.folder()
	assert.True(t, strings.HasSuffix(settings(t, dir, "one")["proxycommand"], " "+proxyCAFile))

	silent, end := net.Pipe()
	defer end.Close()
	var out bytes.Buffer
	require.NoError(t, ThroughProxy(t.Context(), proxy.URL, filepath.Join(dir, proxyCAFile), "one.example:22", silent, &out))
	assert.Equal(t, "here is one.example:22", out.String())
	assert.Equal(t, "nc -X connect -x proxy.example:80 '%h' '%p'", proxyCommand(&url.URL{Scheme: "http", Host: "proxy.example"}, ""))
}
