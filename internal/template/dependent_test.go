package template

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/k3yard/k3yard/internal/cluster"
	"github.com/k3yard/k3yard/internal/cluster/clustertest"
)

func stored(t *testing.T, text string) *Template {
	t.Helper()
	read, problems := Parse([]byte(text), "ours", nil)
	require.Empty(t, problems)
	return read
}

// judged takes a spec through the steps of a preview.
func judged(rules Rules, written cluster.Spec) (spec cluster.Spec, wrong []string) {
	filled := rules.Fill(&written)
	spec = filled.WithDefaults()
	for _, p := range rules.Check(&spec, new(new(rules.Permitted(&filled)).WithDefaults())).Merge(spec.Validate()) {
		wrong = append(wrong, p.Location)
	}
	return spec, wrong
}

func TestAMemberResizesWhatAutoscalesAndStartsNoAutoscaling(t *testing.T) {
	const least, most = "pools[0].autoscale.min", "pools[0].autoscale.max"
	const scaled = "spec: {pools: [{name: a, autoscale: {min: 1, max: 3}}]}\n"
	bounded := stored(t, scaled+"allow: {pools.autoscale.min: {min: 1}, pools.autoscale.max: {max: 5}}")
	byCount := stored(t, scaled+"allow: {pools.count: {max: 4}, pools.autoscale.min: {}, pools.autoscale.max: {}}")
	fixed := stored(t, "spec: {pools: [{name: a, count: 2}]}\nallow: {pools.count: {}, pools.autoscale.min: {}, pools.autoscale.max: {}}")
	current := new(clustertest.Written(t, "pools: [{name: a, autoscale: {max: 3}}]")).WithDefaults()
	for _, c := range []struct {
		rules Rules
		size  string
		wrong []string
	}{
		{Rules{}, "autoscale: {max: 5}", nil},
		{Rules{Member: true}, "autoscale: {max: 5}", []string{least, most}},
		{Rules{Member: true, Template: fixed}, "autoscale: {max: 5}", []string{least, most}},
		{Rules{TemplateOnly: true, Template: fixed}, "autoscale: {max: 5}", nil},
		{Rules{Member: true, Current: &current}, "autoscale: {max: 50}", nil},
		{Rules{Member: true, Template: bounded}, "autoscale: {max: 5}", nil},
		{Rules{Member: true, Template: bounded}, "autoscale: {min: 0, max: 6}", []string{least, most}},
		{Rules{Member: true, Template: bounded}, "count: 9", []string{"pools[0].count"}},
		{Rules{Member: true, Template: byCount}, "autoscale: {max: 5}", []string{most}},
		{Rules{Member: true, Template: byCount}, "count: 4", nil},
	} {
		written := clustertest.Written(t, "pools: [{name: a, "+c.size+"}]")
		if c.rules.Template != nil {
			written.Template = "ours"
		}
		_, wrong := judged(c.rules, written)
		assert.Equal(t, c.wrong, wrong, "%s with %+v", c.size, c.rules)
	}
}

func TestWhatIsSwitchedOffTakesNothingFromTheTemplate(t *testing.T) {
	full := stored(t, `spec:
  pools: [{name: a, count: 2, serverTypes: [cx23, cx33], placementGroup: ours, setup: {before: ls}}]
  network: {apiBalancers: {locations: fsn1, port: 443}, nat: {enabled: true, serverTypes: cx23}, cni: {plugin: cilium, wireguard: true}}
  ingress: {controller: traefik, locations: [fsn1, nbg1]}
  registries: {embedded: true, mirrors: [{registry: docker.io}]}
  addons: {headlamp: {enabled: true, values: {replicaCount: 2}, valuesSecret: lamp}}
allow: {ingress.controller: {}}`)

	spec, wrong := judged(Rules{Template: full}, clustertest.Written(t, `template: ours
pools: [{name: a, autoscale: {max: 3}}]
network: {apiBalancers: {enabled: false}, nat: {enabled: false}}
ingress: {controller: none}`))
	assert.Empty(t, wrong)
	assert.Equal(t, []string{"cx23"}, spec.Pools[0].ServerTypes)
	assert.Equal(t, cluster.SecretName("lamp"), spec.Addons.Headlamp.ValuesSecret)

	_, wrong = judged(Rules{Template: full, Member: true}, clustertest.Written(t, "template: ours\ningress: {controller: none}"))
	assert.Empty(t, wrong, "the locked locations go with the ingress")

	bare := new(clustertest.Written(t, "template: ours\npools: [{name: a, serverTypes: cx23}]\nnetwork: {apiBalancers: {enabled: false}}")).WithDefaults()
	spec, wrong = judged(Rules{Template: full}, bare.Explicit())
	assert.Empty(t, wrong)
	assert.Equal(t, bare.Clone(), spec.Clone())
}

func TestTheIngressStaysInTheLocationsThatATemplateLists(t *testing.T) {
	rules := Rules{Member: true, Template: stored(t, "allow: {ingress.controller: {}, ingress.locations: {values: [nbg1, hel1]}}")}
	for keys, want := range map[string][]string{
		"{}":                                     nil,
		"{controller: traefik}":                  nil,
		"{controller: traefik, locations: fsn1}": {"ingress.locations"},
		"{controller: traefik, locations: []}":   {"ingress.locations"},
	} {
		_, wrong := judged(rules, clustertest.Written(t, "template: ours\ningress: "+keys))
		assert.Equal(t, want, wrong, keys)
	}
}
