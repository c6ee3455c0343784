package sandboxed

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/e2e/scenario"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

type detachRequest struct {
	Confirm string `json:"confirm"`
}

// export unpacks the cluster's archive as its owner would.
func (f folder) export() folder {
	f.t.Helper()
	f.succeeds(binary, "export", shop)
	f.succeeds("tar", "-xzf", "shop-export.tar.gz")
	return f.inside("shop-export")
}

func TestAnExportedClusterIsDetachedAndRunsOn(t *testing.T) {
	w := start(t)
	c := w.create(oneServer + "protect: true\n")
	personal, here := w.gatewayKubectl(), w.newFolder()
	refusal := func() string {
		return w.refused(http.MethodPost, "/clusters/shop/detach", detachRequest{shop}, http.StatusConflict).Detail
	}
	assert.Contains(t, refusal(), "is protected")
	w.put(oneServer + "protect: false\n")
	w.awaitEdited()
	assert.Contains(t, refusal(), "Export shop first")
	assert.Contains(t, here.fails(binary, "detach", shop, "--yes"), "Run k3yard export shop first")

	exported := here.export()
	assert.Contains(t, here.fails(binary, "export", shop), "is not overwritten")
	config := w.k3sConfig(c.server().Name)
	assert.Equal(t, config.Token+"\n", exported.file("server-token"))
	assert.Regexp(t, "^K10[0-9a-f]{64}::node:"+config.AgentToken+"\n$", exported.file("agent-token"))
	assert.Equal(t, w.shell(c.server().Name, "cat /var/lib/rancher/k3s/server/tls/client-ca.key"), exported.file("tls/client-ca.key"))
	for name, content := range w.contents(exported.dir) {
		assert.NotContains(t, content, w.account.Token, name)
	}
	exported.succeeds(binary, "validate", "-f", "spec.yaml")

	assert.Contains(t, here.fails(binary, "detach", shop), "nothing was changed")
	assert.Equal(t, []string{"confirm"}, locations(w.refused(http.MethodPost, "/clusters/shop/detach", detachRequest{"blog"}, http.StatusUnprocessableEntity)))
	here.succeeds(binary, "detach", shop, "--yes", "--dry-run")
	w.get()
	resources, changes := w.project.Resources(), w.calls(mutating)
	assert.Contains(t, here.succeeds(binary, "detach", shop, "--yes"), "kube-system/hcloud")

	w.refused(http.MethodGet, "/clusters/shop", nil, http.StatusNotFound)
	_, err := personal.ReadyNodes(w.ctx)
	require.ErrorContains(t, err, "You must be logged in")
	var trail struct{ Items []struct{ Action string } }
	w.call(http.MethodGet, "/audit?refused=false", nil, http.StatusOK, &trail)
	assert.Subset(t, each(trail.Items, func(e struct{ Action string }) string { return e.Action }), []string{"cluster.export", "cluster.detach"})

	w.restart()
	var orphans struct{ Items []struct{ Name string } }
	w.call(http.MethodGet, "/accounts/main/orphans", nil, http.StatusOK, &orphans)
	assert.Empty(t, orphans.Items)
	assert.Equal(t, changes, w.calls(mutating))

	assert.NotEqual(t, c.ID, w.create(oneServer+noCloudToken).ID, "the name is free")
	w.delete()
	assert.Equal(t, resources, w.project.Resources())
	w.k3yard.Kill()
	assert.Equal(t, c.nodeNames(), exported.readyNodes())
	assert.Equal(t, c.server().Name, exported.ssh(c.server().Name, "cat /etc/hostname"))
}

func TestHostsAreRescuedWithTheAccountsSecretsAndExportedWithout(t *testing.T) {
	r := startRack(t)
	var requests []scenario.HostRequest
	for _, options := range []machine.HostOptions{
		{Name: rackBastion},
		{Name: "a", Hidden: true, User: "ops", SignIn: machine.ByCertificate, Sudo: machine.SudoPassword},
		{Name: "b", User: "ops", SignIn: machine.ByPassword, Sudo: machine.SudoPassword, Port: 2222},
	} {
		requests = append(requests, r.plugIn(options))
		r.enrol(requests[len(requests)-1])
	}
	c := r.create(onHosts("a", "b"))
	here := r.newFolder()
	for name, content := range r.contents(here.export().dir) {
		assert.NotContains(t, name, "hosts/")
		assert.NotContains(t, content, "OPENSSH PRIVATE KEY", name)
		assert.NotContains(t, content, requests[1].SudoPassword, name)
		assert.NotContains(t, content, requests[2].Password, name)
	}

	r.k3yard.Kill()
	here.openTunnel("--data-dir", r.dataDir)
	rescued := here.inside("shop-rescue")
	assert.ElementsMatch(t, c.nodeNames(), rescued.readyNodes())
	assert.Equal(t, "ops", rescued.ssh(c.server().Name, "id -un"))
	assert.Equal(t, requests[1].SudoPassword+"\n", rescued.file("hosts/a.sudo-password"))
	typist := filepath.Join(here.dir, "typist")
	require.NoError(t, os.WriteFile(typist, []byte("#!/bin/sh\ncat hosts/b.password\n"), 0o700))
	rescued.env = append(rescued.env, "SSH_ASKPASS="+typist, "SSH_ASKPASS_REQUIRE=force")
	assert.Equal(t, "ops", rescued.ssh(c.worker().Name, "id -un"))

	require.NoError(t, r.k3yard.Start(r.ctx))
	config := r.config("a")
	here.succeeds(binary, "detach", shop, "--yes")
	assert.Equal(t, "in-use", r.check("b").State)
	assert.Contains(t, r.refusal("blog", onHosts("b", "")), "controlPlane.hosts")
	r.call(http.MethodDelete, "/accounts/rack/hosts/b", nil, http.StatusNoContent, nil)
	assert.Equal(t, "failed", r.enrol(requests[2]).State, "what runs there keeps it from any cluster")
	assert.Equal(t, config, r.config("a"))
	assert.ElementsMatch(t, c.nodeNames(), rescued.readyNodes())
}
