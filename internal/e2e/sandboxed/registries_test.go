package sandboxed

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/pki"
	"github.com/k3yard/k3yard/internal/sandbox/machine"
)

const (
	hubMirror       = "mirror.example:5000"
	privateRegistry = "registry.example"
	// pullPassword's first word is the same however the rest is escaped.
	pullPassword = `marmalade: it's "#1" $(id)`
)

// openRegistries puts a mirror with its own authority and a private registry on the internet, and returns the spec's entries for them.
func (w *world) openRegistries(password string) (mirrors string) {
	w.t.Helper()
	ca := string(must(pki.NewCA("mirror"))(w).Cert)
	require.NoError(w.t, w.box.Machines().SetRegistry(machine.Registry{Host: hubMirror, Username: "robot", Password: password, CA: ca}))
	w.lockRegistry(password)
	return fmt.Sprintf(`mirrors: [{registry: docker.io, endpoints: [%q], username: robot, passwordSecret: pull, ca: %q},
  {registry: %s, username: robot, passwordSecret: pull}]`, hubMirror, ca, privateRegistry)
}

func (w *world) lockRegistry(password string) {
	w.t.Helper()
	require.NoError(w.t, w.box.Machines().SetRegistry(machine.Registry{Host: privateRegistry, Username: "robot", Password: password}))
}

func (w *world) savePullSecret(password string) {
	w.t.Helper()
	require.NoError(w.t, w.k3yard.SaveSecret(w.ctx, "default", "pull", password))
}

// pulled names who served an image, or else why nobody did.
func (w *world) pulled(node, image string) string {
	source, err := w.box.Machines().Pull(node, image)
	if err != nil {
		return err.Error()
	}
	return source
}

func TestAMirrorsSealedPasswordReachesEveryNodeAndNoPage(t *testing.T) {
	w := start(t)
	registries := "registries: {embedded: true, " + w.openRegistries(pullPassword) + "}\n"
	w.savePullSecret("mistyped-password")
	c := w.create(oneServer + oneWorker + registries)
	server, worker := c.server().Name, c.worker().Name
	assert.Contains(t, w.pulled(worker, privateRegistry+"/shop:1"), "401 Unauthorized")
	assert.Equal(t, "docker.io", w.pulled(worker, "docker.io/library/redis"), "the registry itself comes after a mirror that refuses")

	w.savePullSecret(pullPassword + "\r\n")
	for _, node := range c.nodeNames() {
		w.eventually("the new password on "+node, func() bool { return w.pulled(node, privateRegistry+"/"+node) == privateRegistry })
		assert.Equal(t, hubMirror, w.pulled(node, "docker.io/library/"+node))
	}
	assert.ElementsMatch(t, c.nodeNames(), w.awaitEdited().nodeNames())
	assert.Equal(t, "600\n", w.shell(worker, "stat -c %a /etc/rancher/k3s/registries.yaml"))

	w.lockRegistry("another")
	assert.Equal(t, server, w.pulled(worker, privateRegistry+"/"+server), "the embedded mirror")
	assert.Equal(t, "quay.io", w.pulled(server, "quay.io/cilium/cilium"))
	assert.Equal(t, server, w.pulled(worker, "quay.io/cilium/cilium"), "also for a registry without an entry")
	assert.Contains(t, w.pulled(worker, privateRegistry+"/shop:2"), "401 Unauthorized")

	w.put(oneServer + workers(2) + registries + "setup: {after: ['cat /etc/rancher/k3s/registries.yaml " + k3sConfigFile + "; false']}\n")
	assert.Contains(t, w.awaitSetupBlock(), "username: robot")
	said := rack{world: w}.everyPage()
	for _, path := range []string{"/clusters/shop", "/clusters/shop/log", "/clusters/shop/outputs", "/teams/default/secrets", "/audit"} {
		said += string(must(w.k3yard.Send(w.ctx, http.MethodGet, "/api/v1"+path, nil, nil))(w).Body)
	}
	require.NoError(t, w.k3yard.Stop())
	said += w.k3yard.Output() + string(must(os.ReadFile(filepath.Join(w.dataDir, "k3yard.db")))(w))
	for _, secret := range []string{"marmalade", "mistyped", w.k3sConfig(server).password(), w.k3sConfig(worker).password()} {
		assert.Zero(t, strings.Count(said, secret), secret)
	}
}

func TestAnAutoscaledMachineSetsItselfUpAndIsSentThePassword(t *testing.T) {
	w := start(t)
	w.savePullSecret(pullPassword)
	c := w.create(oneServer + "registries: {" + w.openRegistries(pullPassword) + "}\n" +
		"pools: [{name: web, autoscale: {min: 1, max: 1}, serverTypes: [cx23], locations: [fsn1], " +
		"setup: {packages: [jq], before: ['dpkg-query -W jq', " + noting("before") + "], after: [" + noting("after") + "]}}]\n")
	made := c.worker().Name
	w.eventually("the password", func() bool { return w.pulled(made, "docker.io/library/redis") == hubMirror })
	w.awaitEdited()
	assert.Equal(t, "before:down after:up", w.noted(made))
}
