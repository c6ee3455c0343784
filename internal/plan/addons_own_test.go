package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
	"github.com/k3yard/k3yard/internal/plan"
)

const (
	claim   = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}"
	page    = "{apiVersion: v1, kind: ConfigMap, metadata: {name: page}}"
	ownPair = `addons:
  cert-manager: {enabled: true}
  charts: [{name: web, chart: "oci://r.example/web", version: 1.0.0, needs: [store]}]
  manifests: [{name: store, content: "` + claim + `", needs: [cert-manager]}]
`
)

// settleAddons takes every step, as a cluster would that tells all that a HelmChart says, and lists those that change one.
func (w *world) settleAddons() (taken []string) {
	for steps := w.pass(); len(steps) > 0; steps = w.pass() {
		require.Less(w.t, len(taken), 20)
		var together []string
		for _, step := range steps {
			before := w.kube.Chart(step.Subject)
			w.take(step)
			if step.Action == plan.ApplyAddon {
				before.Namespace, before.Needs = step.Chart.Namespace, strings.Join(step.Chart.Needs, ",")
			} else if step.Action != plan.RemoveAddon {
				continue
			}
			after := w.kube.Chart(step.Subject)
			after.Namespace, after.Needs = before.Namespace, before.Needs
			w.setChart(after)
			together = append(together, step.Title())
		}
		if len(together) > 0 {
			taken = append(taken, strings.Join(together, " and "))
		}
	}
	return taken
}

func TestAddonsAreInstalledInOrderAndUninstalledInReverse(t *testing.T) {
	w := ready(t, "")
	w.edit(ownPair)
	assert.Equal(t, []string{"Applying cert-manager", "Applying store", "Applying web"}, w.settleAddons())
	w.edit("")
	assert.Equal(t, []string{"Uninstalling web", "Uninstalling store", "Uninstalling cert-manager"}, w.settleAddons())
	assert.Zero(t, w.addon("web"))
	assert.Empty(t, w.Uninstalls)
}

func TestAnAddonWaitsWhileOneThatItNeedsHasFailed(t *testing.T) {
	w := ready(t, withCertManager)
	w.halt(certManager)
	w.edit(ownPair)
	assert.Equal(t, []string{"Checking on cert-manager"}, titles(w.pass()))
	assert.Equal(t, cluster.AddonWaiting, w.addon("store").State)
}

func TestAChartThatComesBackWithoutConsentIsLeftAndWarnedOf(t *testing.T) {
	for name, advice := range map[string]string{"vault": "delete the HelmChart vault", "longhorn": "switch it on and then off"} {
		w := ready(t, "")
		w.setChart(cluster.KubeChart{Name: name, Namespace: name, Digest: "restored", State: cluster.AddonInstalled})
		assert.Empty(t, w.pass())
		assert.True(t, w.addon(name).Off)
		assert.True(t, slices.ContainsFunc(w.Status.Warnings, func(warning cluster.Warning) bool { return strings.Contains(warning.Text, advice) }), name)
	}
}

func TestAnEditOfOwnAddonsSaysWhatGoes(t *testing.T) {
	w := ready(t, ownPair)
	edited := func(from, to string) *cluster.Spec {
		return new(clustertest.Spec(t, strings.Replace(ownPair, from, to, 1)))
	}
	changes := func(from, to string) (lines []string) {
		for _, c := range plan.Foresee(w.Cluster, edited(from, to), w.catalogue, w.listing()).Changes {
			assert.Equal(t, c.Action == plan.ChangeDestroy, c.Destructive)
			lines = append(lines, string(c.Action)+" "+c.Name+": "+c.Detail)
		}
		return lines
	}
	const upgraded, everything = ": upgraded with what the spec now gives it", "all that it installed, any volume claims and custom resources included"
	assert.Empty(t, changes("", ""))
	assert.Equal(t, []string{"update web: from 1.0.0 to 1.1.0"}, changes("1.0.0", "1.1.0"))
	assert.Equal(t, []string{"update web" + upgraded}, changes("r.example", "mirror.example"))
	assert.Equal(t, []string{"update cert-manager" + upgraded}, changes("true", "true, values: {replicaCount: 2}"))
	assert.Equal(t, []string{"update store" + upgraded}, changes(claim, claim+`\n---\n`+page))
	assert.Contains(t, changes(claim, page), "destroy store: its upgrade deletes PersistentVolumeClaim data")
	assert.Contains(t, changes("name: store,", "name: store, namespace: other,"), "destroy store: its upgrade deletes PersistentVolumeClaim data")
	assert.Contains(t, changes("example/web", "example/blog"), "destroy web: its upgrade deletes "+everything)
	assert.Equal(t, []string{"destroy web: with " + everything, "create www: www 1.0.0"}, changes("name: web", "name: www"))

	withDatabase := edited(claim, "{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: orders}}")
	assert.NotEmpty(t, plan.Destruction(&cluster.Cluster{Spec: *withDatabase}, edited(claim, page)))

	moved := edited("name: web,", "name: web, namespace: other,")
	w.edit(withCertManager)
	if problems := plan.CheckEdit(w.Cluster, moved); assert.Len(t, problems, 1, "it is yet to be uninstalled") {
		assert.Equal(t, "addons.charts[0].namespace", problems[0].Location)
	}
}
