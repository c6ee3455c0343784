package sandboxed

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
	"github.com/k3yard/k3yard/internal/sandbox/rancher"
)

type rancherStatus struct {
	Phase            string
	IngressAddresses []string
	Warnings         []struct{ Text string }
	Rancher          struct{ URL, ClusterID, State string }
}

func (w *world) awaitRancher(name, what string, holds func(rancherStatus) bool) rancherStatus {
	w.t.Helper()
	var c struct{ Status rancherStatus }
	w.until(func() error {
		c.Status = rancherStatus{}
		if err := w.k3yard.Call(w.ctx, http.MethodGet, "/clusters/"+name, nil, http.StatusOK, &c); err != nil || holds(c.Status) {
			return err
		}
		return fmt.Errorf("want %s, but %s has %+v", what, name, c.Status)
	})
	return c.Status
}

func (w *world) awaitActiveAt(name, url string) rancherStatus {
	w.t.Helper()
	return w.awaitRancher(name, "active at "+url, func(s rancherStatus) bool {
		return s.Phase == "Ready" && s.Rancher.State == "active" && s.Rancher.URL == url
	})
}

type rancherEntry struct {
	ID, Name, State string
	Annotations     map[string]string
}

// visitRancher signs in from the internet with the revealed password, and lists the clusters.
func (w *world) visitRancher(s rancherStatus, password string) []rancherEntry {
	w.t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(w.kubernetes().CoreV1().Secrets(rancher.Namespace).Get(w.ctx, "tls-rancher", metav1.GetOptions{}))(w).Data["tls.crt"])
	browser := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return w.box.Hetzner().Dial(ctx, webVisitor, netip.AddrPortFrom(netip.MustParseAddr(s.IngressAddresses[0]), 443))
	}}
	var answer struct {
		Token string
		Data  []rancherEntry
	}
	ask := func(method, path, body string) {
		request := must(http.NewRequestWithContext(w.ctx, method, s.Rancher.URL+path, strings.NewReader(body)))(w)
		request.Header.Set("Authorization", "Bearer "+answer.Token)
		response, err := browser.RoundTrip(request)
		require.NoError(w.t, err)
		defer response.Body.Close()
		require.Less(w.t, response.StatusCode, http.StatusMultipleChoices)
		require.NoError(w.t, json.NewDecoder(response.Body).Decode(&answer))
	}
	ask(http.MethodPost, "/v1-public/login", fmt.Sprintf(`{"type": "localProvider", "username": "admin", "password": %q}`, password))
	ask(http.MethodGet, "/v3/clusters", "")
	return answer.Data
}

func TestRancherIsInstalledAndAClusterThatWaitsForItFollowsItsName(t *testing.T) {
	runs := func(rancher string) string {
		return oneServer + "ingress: {controller: traefik}\naddons: {cert-manager: {enabled: true, version: 1.20.3}, rancher: {" + rancher + "}}\n"
	}
	const older, registered = "enabled: true, version: 2.14.4", oneServer + noCloudToken + "rancher: {cluster: shop}"
	w := start(t)
	assert.Equal(t, []string{"rancher.cluster"}, locations(w.refused(http.MethodPut, "/clusters/edge", w.spec("edge", registered), http.StatusUnprocessableEntity)))
	tooNew := w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, runs(older)+"kubernetes: {version: v1.36}"), http.StatusUnprocessableEntity)
	assert.Equal(t, []string{"kubernetes.version"}, locations(tooNew))
	assert.Equal(t, "v1.35", w.dryRun(runs(older)).Spec.Kubernetes.Version)

	w.put(runs(older))
	w.ask("pause")
	w.putNamed("edge", registered)
	w.awaitNamed("edge", func(c cluster) error {
		if c.Status.Message != "Waiting for the Rancher on shop" {
			return fmt.Errorf("edge is %s", c.Status.Status)
		}
		return nil
	})
	w.ask("retry")
	w.awaitPhase("Ready")
	server := w.awaitRancher(shop, "an answer", func(rancherStatus) bool { return true })
	require.Equal(t, "https://rancher."+server.IngressAddresses[0]+".sslip.io", server.Rancher.URL)
	edge := w.awaitActiveAt("edge", server.Rancher.URL)

	var revealed struct{ Items []struct{ Password string } }
	w.call(http.MethodPost, "/clusters/shop/passwords/reveal", nil, http.StatusOK, &revealed)
	require.Len(t, revealed.Items, 1)
	password := revealed.Items[0].Password
	entries := w.visitRancher(server, password)
	require.Len(t, entries, 2)
	assert.Equal(t, []string{edge.Rancher.ClusterID, "edge", "active"}, []string{entries[1].ID, entries[1].Name, entries[1].State})
	charts := must(w.kubernetes().CoreV1().RESTClient().Get().AbsPath("/apis/helm.cattle.io/v1/helmcharts").DoRaw(w.ctx))(w)
	assert.Contains(t, string(charts), `"version":"v1.20.3"`)
	assert.NotContains(t, string(charts)+w.log()+w.k3yard.Output(), password)

	upgrade := w.refused(http.MethodPost, "/clusters/shop/upgrade", scenario.UpgradeRequest{Version: "v1.36"}, http.StatusUnprocessableEntity)
	assert.Contains(t, upgrade.Errors[0].Message, "The chart of Rancher 2.14.4 refuses Kubernetes after 1.35")
	downgrade := w.refused(http.MethodPut, "/clusters/shop", w.spec(shop, runs("enabled: true, version: 2.14.3")), http.StatusUnprocessableEntity)
	assert.Equal(t, []string{"addons.rancher.version"}, locations(downgrade))
	uninstall := w.dryRun(runs("enabled: false"))
	assert.True(t, uninstall.Changes[0].Destructive)
	assert.Contains(t, strings.Join(uninstall.Warnings, "\n"), "The Rancher on shop manages edge.")

	w.box.SetRecord("rancher.shop.example", netip.MustParseAddr(server.IngressAddresses[0]))
	w.put(runs("enabled: true, hostname: rancher.shop.example"))
	server = w.awaitActiveAt(shop, "https://rancher.shop.example")
	assert.Equal(t, edge.Rancher.ClusterID, w.awaitActiveAt("edge", server.Rancher.URL).Rancher.ClusterID)

	require.NoError(t, w.k3yard.DeleteCluster(w.ctx, "edge"))
	require.NoError(t, w.k3yard.WaitGone(w.ctx, "edge"))
	w.eventually("edge's entry to go", func() bool { return len(w.visitRancher(server, password)) == 1 })
}

func (w *world) changeRancher(change func(*rancher.State)) {
	w.t.Helper()
	require.NoError(w.t, w.box.Rancher().Change(change))
}

// imported lists the entries of the Rancher that stands alone, less its own.
func (w *world) imported() (entries []*rancher.Cluster) {
	w.t.Helper()
	w.changeRancher(func(state *rancher.State) { entries = state.Clusters[1:] })
	return entries
}

func (w *world) inExistingRancher() string {
	w.t.Helper()
	require.NoError(w.t, w.k3yard.SaveSecret(w.ctx, "default", "rancher-token", rancher.StandingToken+"\n"))
	return fmt.Sprintf("rancher: {url: %q, tokenSecret: rancher-token, ca: %q}\n", w.box.SecureURL(), w.box.CA())
}

func TestAClusterIsImportedOnceAcrossACrashAndLeavesOthersEntriesAlone(t *testing.T) {
	const base = oneServer + noCloudToken
	w := start(t)
	registered := w.inExistingRancher()
	w.changeRancher(func(state *rancher.State) {
		state.Clusters = append(state.Clusters, &rancher.Cluster{ID: "c-other", Name: "other"}, &rancher.Cluster{ID: "c-twin", Name: "Shop"})
	})
	withoutCA, _, _ := strings.Cut(registered, ", ca:")
	w.put(base + withoutCA + "}")
	assert.Contains(t, w.awaitPhase("Blocked").Status.Message, "its certificate is not trusted")

	w.put(base + registered)
	w.awaitMessage("another cluster there has that name")
	w.put(base)
	w.awaitEdited()
	require.Len(t, w.imported(), 2, "a namesake is not the cluster's to delete")

	w.changeRancher(func(state *rancher.State) { state.Clusters[2].Name = "old-shop" })
	killed := make(chan struct{})
	w.box.Rancher().AfterNextImport(func() {
		w.k3yard.Kill()
		close(killed)
	})
	// The answer may be lost with the process.
	_, _ = w.k3yard.PutCluster(w.ctx, shop, string(w.spec(shop, base+registered)))
	select {
	case <-killed:
	case <-w.ctx.Done():
		t.Fatal("nothing was imported")
	}
	require.NoError(t, w.k3yard.Start(w.ctx))
	first := w.awaitActiveAt(shop, w.box.SecureURL()).Rancher.ClusterID
	entries := w.imported()
	require.Len(t, entries, 3)
	assert.Equal(t, first, entries[2].ID)
	assert.False(t, entries[2].ManagesVersion())

	w.changeRancher(func(state *rancher.State) { state.Clusters = state.Clusters[:3] })
	w.ask("retry")
	w.awaitRancher(shop, "another entry", func(s rancherStatus) bool { return s.Rancher.State == "active" && s.Rancher.ClusterID != first })

	w.put(base)
	w.awaitEdited()
	assert.Len(t, w.imported(), 2)
	_, err := w.kubernetes().RbacV1().ClusterRoleBindings().Get(w.ctx, rancher.AgentBinding, metav1.GetOptions{})
	assert.True(t, apierrors.IsNotFound(err), "Rancher keeps its rights: %v", err)
	assert.NotContains(t, w.log()+w.k3yard.Output(), rancher.StandingToken)
}

func TestADeadRancherIsAWarningAndHoldsNoDeletionUp(t *testing.T) {
	w := start(t)
	w.create(oneServer + noCloudToken + w.inExistingRancher())
	w.box.Rancher().SetDown(true)
	w.ask("retry")
	// The step stores the state, and the pass after it derives the warning.
	down := w.awaitRancher(shop, "unavailable", func(s rancherStatus) bool { return s.Rancher.State == "unavailable" && len(s.Warnings) > 0 })
	assert.Equal(t, "Ready", down.Phase)
	assert.True(t, slices.ContainsFunc(down.Warnings, func(w struct{ Text string }) bool { return strings.Contains(w.Text, "503 Service Unavailable") }), down.Warnings)

	w.deleteLeavesNothing()
	assert.Len(t, w.imported(), 1)
	w.eventually("the entry to be listed as left", func() bool { return strings.Contains(w.k3yard.Output(), "cluster=shop left=1") })
}

func TestRancherBehindABastionNeedsANameAndIsSetUpThroughTheTunnel(t *testing.T) {
	const runs = "controlPlane: {hosts: [a]}\ningress: {controller: traefik}\naddons: {cert-manager: {enabled: true}, rancher: {enabled: true%s}}"
	r := startRack(t)
	r.stock(machine.HostOptions{Name: rackBastion}, machine.HostOptions{Name: "a", Hidden: true})
	r.put(fmt.Sprintf(runs, ""))
	assert.Contains(t, r.awaitPhase("Blocked").Status.Message, "Set addons.rancher.hostname")
	r.put(fmt.Sprintf(runs, ", hostname: rancher.rack.example"))
	assert.Empty(t, r.awaitActiveAt(shop, "https://rancher.rack.example").IngressAddresses)
}
