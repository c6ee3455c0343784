package specform

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/k3yard/k3yard/internal/cluster"
)

func parsed(t require.TestingT, text string) cluster.Spec {
	doc, err := cluster.Parse([]byte(text))
	require.NoError(t, err, text)
	require.Empty(t, doc.Problems, text)
	return doc.Spec
}

func TestHostsAndTheirSettingsSurviveTheFormAndItsYAML(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := new(parsed(t, `
name: shop
account: rack
provider: hosts
controlPlane: {hosts: [a, {name: b, nodeName: x, taints: ["a=b:NoSchedule"], settings: {kubelet-arg: [max-pods=9, v=2]}}, c]}
pools: [{name: web, hosts: [{name: d, labels: {disk: ssd}}]}, {name: any, count: 2}]
network: {pods: "10.42.0.0/16,fd00:42::/56", domain: shop.internal, apiAddress: "api.example.com:443"}`)).WithDefaults()
		spec.ControlPlane.Hosts[2].Annotations = rapid.MapOfN(awkwardText(), awkwardText(), 1, 4).Draw(t, "annotations")
		form := FromSpec(&spec)
		assert.Equal(t, cluster.Document{Spec: spec}, form.Document())

		text, err := form.YAML()
		require.NoError(t, err)
		assert.Equal(t, spec, parsed(t, text), text)
	})
}

func TestPickedHostsWaitWhileACountIsGiven(t *testing.T) {
	form := FromSpec(&cluster.Spec{Provider: cluster.Hosts, Template: "development"})
	press := func(verb Verb, item string) cluster.Machines {
		form.Apply(Edit{verb, "pools[0]", item}, &cluster.Spec{})
		return form.Document().Spec.Pools[0].Machines
	}

	assert.Equal(t, new(0), press(PickHosts, "").Count, "with none picked, no free host may be taken instead")
	for _, name := range []string{"a", "b", "c", "d"} {
		press(ToggleHost, name)
	}
	assert.Equal(t, []string{"a", "c", "d"}, new(press(ToggleHost, "b")).HostNames())
	assert.Equal(t, cluster.Machines{Count: new(3), Repair: new(false)}, press(CountHosts, ""))
	assert.Equal(t, []string{"a", "c", "d"}, new(press(PickHosts, "")).HostNames())
}

func TestPickingStartsFromTheHostsThatAGroupHas(t *testing.T) {
	c := &cluster.Cluster{Nodes: []cluster.Node{
		{Pool: cluster.ControlPool, Host: "a"}, {Pool: "workers", Host: "b"}, {Pool: "workers", Host: "c", Discarded: true},
	}}
	form := FromSpec(&cluster.Spec{Provider: cluster.Hosts, Template: "development"})
	for _, path := range []string{ControlPath, "pools[0]", "pools[0]", "pools[1]"} {
		form.KeepHosts(path, c)
	}
	assert.Equal(t, [][]Host{{{Name: "a"}}, {{Name: "b"}}}, [][]Host{form.Control.Hosts, form.Pools[0].Hosts})
}

func TestAChangeOfFamiliesKeepsTheRangesThatStay(t *testing.T) {
	form := FromSpec(&cluster.Spec{Provider: cluster.Hosts, Network: cluster.Network{Pods: "10.9.0.0/16"}})
	choose := func(families Families) []string {
		form.Apply(Edit{Verb: SetFamilies, Item: string(families)}, &cluster.Spec{})
		assert.Equal(t, families, form.Families())
		return []string{form.Pods, form.Services}
	}

	assert.Equal(t, []string{"10.9.0.0/16,fd00:42::/56", "10.43.0.0/16,fd00:43::/112"}, choose(DualStack))
	assert.Equal(t, []string{"fd00:42::/56", "fd00:43::/112"}, choose(IPv6))
	form.SwitchProvider(FromSpec(&cluster.Spec{}))
	assert.Equal(t, []string{"10.42.0.0/16", "10.43.0.0/16"}, []string{form.Pods, form.Services})
}

func TestTheFormRefusesWhatItWouldDrop(t *testing.T) {
	for text, held := range map[string]bool{
		"{provider: hosts, controlPlane: {hosts: [a]}}":              true,
		"{provider: hosts, controlPlane: {hosts: [a], count: 3}}":    false,
		"{provider: hosts, controlPlane: {serverTypes: [cx23]}}":     false,
		"{provider: hosts, network: {allow: {ssh: [192.0.2.1]}}}":    false,
		"{provider: hosts, addons: {hcloud-csi: {enabled: true}}}":   false,
		"{controlPlane: {serverTypes: [cx23]}, sshKeys: [a, b, c]}":  true,
		"{ingress: {controller: traefik, locations: fsn1}}":          true,
		"{ingress: {locations: fsn1}}":                               false,
		"{pools: [{name: a, count: 1, autoscale: {max: 2}}]}":        false,
		"{provider: hosts, pools: [{name: a, autoscale: {max: 2}}]}": false,
		"{controlPlane: {hosts: [a]}}":                               false,
	} {
		spec := parsed(t, text)
		assert.Equal(t, held, Holds(&spec, spec.Provider), text)
	}
}
