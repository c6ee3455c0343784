package hygiene

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/k3yard/k3yard/internal/addon"
	"github.com/k3yard/k3yard/internal/cluster"
)

// soundSpec switches on what makes further fields count, and gives a start to texts that need one.
const soundSpec = `
name: shop
account: main
controlPlane: {count: 1, serverTypes: [cx23], locations: [fsn1], settings: {kube-apiserver-arg: [audit-log-path=/a]}}
pools: [{name: web, count: 1, serverTypes: [cx33], locations: [fsn1], taints: ["a=b:PreferNoSchedule"], settings: {vmodule: a}}]
kubernetes: {settings: {kubelet-arg: [volume-plugin-dir=/a]}, workerSettings: {kube-proxy-arg: [log-file=/a]}}
network: {rules: [{protocol: tcp, port: "80", from: [192.0.2.0/24]}]}
registries: {mirrors: [{registry: registry.test, endpoints: ["https://mirror.test"], username: ci, passwordSecret: registry}]}
sshKeys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f a"]
upgrades: {window: {start: "02:00"}}
addons:
  hcloud-csi: {values: "# "}
  charts: [{name: web, repo: "https://stefanprodan.github.io/podinfo", chart: podinfo, version: 6.9.0, values: "# "}]
  manifests: [{name: notes, content: "{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}} # "}]
`

const applySpec = "PUT /clusters/shop"

// buildHostileCluster tries each text in each field of the spec, and builds one cluster with as many as it takes.
func (b *besieged) buildHostileCluster() {
	require.NoError(b.t, b.k3yard.SaveSecret(b.ctx, "default", "registry", "password "+markup+quotes+shell+quoted))
	var sound any
	require.NoError(b.t, yaml.Unmarshal([]byte(soundSpec), &sound))
	takes := func(spec any) bool { return accepted(b.send(applySpec+"?dryRun=true", spec)) }
	require.True(b.t, takes(sound), "%s", b.send(applySpec+"?dryRun=true", sound).Body)

	spec, fields := sound, b.api.textFields(b.api.Paths["/clusters/{name}"]["put"].RequestBody.Content["application/json"].Schema, nil)
	everywhere := sound
	var taking []string
	for _, at := range fields {
		everywhere = put(everywhere, at, func(string) string { return markup + breaks })
		var taken []string
		for _, hostile := range hostileKinds {
			if slices.ContainsFunc(variants(sound, at, hostile), passesChecks) {
				taken = append(taken, hostile)
			}
		}
		if len(taken) == 0 {
			continue
		}
		candidates := slices.Concat(variants(spec, at, strings.Join(taken, "")), variants(spec, at, taken[0]))
		if isScript(at) {
			candidates = []any{put(spec, at, func(string) string { return keepingScript(at) })}
		}
		if i := slices.IndexFunc(candidates, func(c any) bool { return passesChecks(c) && takes(c) }); i >= 0 {
			spec, taking = candidates[i], append(taking, at.String())
		}
	}
	assert.False(b.t, takes(everywhere))
	b.t.Logf("spec: %d text fields, of which %d take a hostile text: %s", len(fields), len(taking), taking)

	applied := b.send(applySpec, spec)
	require.Equal(b.t, http.StatusAccepted, applied.Status, "%s", applied.Body)
	built, err := b.k3yard.WaitPhase(b.ctx, "shop", "Ready")
	require.NoError(b.t, err)
	for _, node := range built.Status.Nodes {
		b.inspectMachine(node.Name)
	}
	export := must(b.k3yard.Send(b.ctx, http.MethodPost, "/api/v1/clusters/shop/export", nil, nil))(b.world)
	printed := []byte(b.unpack(bytes.NewReader(export.Body))["spec.yaml"])
	b.add(typed("export spec.yaml", "application/yaml", printed))
	again := must(b.k3yard.PutCluster(b.ctx, "shop", string(printed)))(b.world)
	assert.JSONEq(b.t, string(built.Spec), string(again.Spec), "the spec after a trip through YAML")
}

// passesChecks asks the spec's own checks, which spares the server some thousands of requests.
func passesChecks(value any) bool {
	var written cluster.Spec
	text, err := json.Marshal(value)
	if err != nil || json.Unmarshal(text, &written) != nil {
		return false
	}
	spec := written.WithDefaults()
	return len(spec.Validate()) == 0 && len(addon.Check(&spec)) == 0
}

// isScript is true for the fields that are meant to be run.
func isScript(at field) bool {
	return strings.HasSuffix(at.String(), "setup.before."+anItem) || strings.HasSuffix(at.String(), "setup.after."+anItem)
}

// scriptText has no carriage return, which the spec takes for a line ending of Windows.
var scriptText = strings.ReplaceAll(strings.Join(hostileKinds, ""), "\r", "")

// keepingScript quotes its text properly, so that only a careless wrapping around it could run that.
func keepingScript(at field) string {
	return fmt.Sprintf("printf %%s '%s' >/kept-%s", strings.ReplaceAll(scriptText, "'", `'\''`), at[len(at)-2])
}

func (b *besieged) inspectMachine(name string) {
	machines := b.box.Machines()
	for _, file := range []string{"/etc/rancher/k3s/config.yaml", "/etc/rancher/k3s/registries.yaml"} {
		b.add(typed("machine "+name+file, "application/yaml", must(machines.ReadFile(name, file))(b.world)))
	}
	for _, file := range []string{"/kept-before", "/kept-after"} {
		assert.Equal(b.t, scriptText, string(must(machines.ReadFile(name, file))(b.world)), file)
	}
	_, err := machines.ReadFile(name, "/"+injected)
	require.Error(b.t, err, "a hostile text was run on %s", name)

	must(machines.Run(b.ctx, name, `echo "`+shell+`"`))(b.world)
	_, err = machines.ReadFile(name, "/"+injected)
	require.NoError(b.t, err, "a careless command must leave the file that shows it")
}
